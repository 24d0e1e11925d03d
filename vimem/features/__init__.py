"""Frames, sound and captions to arrays: one file per feature."""
