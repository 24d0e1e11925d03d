# @package _global_
# G1+G3, the paper's best short-term model
defaults:
  - override /features: paper
  - override /model: paper

exact: true
data:
  grouped: false # the paper splits at random ...
  folds: 1 # ... and once
