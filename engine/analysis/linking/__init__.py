"""Putting a new calibration on the scale of an earlier one."""
