"""The three forks, ViMemNet, how it is fitted, and the model file."""
