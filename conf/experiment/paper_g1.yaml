# @package _global_
# the paper's G1 model
defaults:
  - override /features: paper_g1
  - override /model: paper

data:
  grouped: false # the paper splits at random ...
  folds: 1 # ... and once
