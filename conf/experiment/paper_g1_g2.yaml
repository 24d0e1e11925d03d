# @package _global_
# the paper's G1+G2 model
defaults:
  - override /features: paper_g1_g2
  - override /model: paper

data:
  grouped: false # the paper splits at random ...
  folds: 1 # ... and once
