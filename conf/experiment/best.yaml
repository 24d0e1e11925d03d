# @package _global_
# Adds optical flow and actions, and takes the accurate model's backbones
defaults:
  - override /features: best
