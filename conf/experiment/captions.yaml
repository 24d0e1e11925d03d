# @package _global_
# The shipped `captions` model
defaults:
  - override /features: text

model:
  hidden: null
refit: true
