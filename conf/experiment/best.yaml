# @package _global_
# Fine-tuning, beside a Gaussian process on every feature and the accurate model's backbones
defaults:
  - override /features: best
  - override /model: finetune

data:
  inner_fraction: 0.1
refit: true
