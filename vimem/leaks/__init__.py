"""Find what would leak labels into held-out figures: duplicate clips, and pictures that a head has seen."""
