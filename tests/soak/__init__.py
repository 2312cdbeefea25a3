"""Long runs that show that the daemon stays right and stays level."""
