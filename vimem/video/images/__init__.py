"""Stills and animations, through Pillow."""
