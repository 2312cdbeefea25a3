"""A receiver's work, and how fftd and PyTorch each do it, for receiver_race.py."""
