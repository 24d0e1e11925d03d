# @package _global_
# Fine-tunes CLIP's last blocks, beside the Gaussian process on the frozen features
defaults:
  - override /model: finetune

data:
  inner_fraction: 0.1
