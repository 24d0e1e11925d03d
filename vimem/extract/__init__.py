"""Fill the feature cache ahead of training: `python -m vimem.extract`."""
