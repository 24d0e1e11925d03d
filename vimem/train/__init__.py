"""Train ViMemNet: `python -m vimem.train`."""

UNFINISHED = ".vimem-unfinished"  # a folder of checkpoints, which stands in a run's folder until the run has ended
