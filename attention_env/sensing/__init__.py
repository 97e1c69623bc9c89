"""A gaze and predicted footprints in, a glimpse out."""
