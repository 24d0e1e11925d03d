"""A file to upright frames with their times."""
