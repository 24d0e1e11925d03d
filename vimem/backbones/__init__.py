"""Pretrained networks as frozen nn.Modules, and where their weights come from."""
