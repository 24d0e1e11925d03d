"""Predict how likely people are to remember a video clip."""
