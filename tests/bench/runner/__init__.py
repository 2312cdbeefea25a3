"""Starts daemons and programs for the cases, and reports what they measure."""
