"""Sensors: a gaze in and a glimpse out, computed from the world or read from pixels."""
