"""Train ViMemNet: `python -m vimem.train`."""
