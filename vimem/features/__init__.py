"""Frames to arrays, one file per feature, and the cache that keeps them."""
