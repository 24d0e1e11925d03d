# @package _global_
# The shipped `default` model: it scores each frame by itself, and can be another model's frame_memorability head
defaults:
  - override /features: frames
  - override /model: finetune

data:
  inner_fraction: 0.05
model:
  frame_head:
    backbones: [clip]
    unlabelled: null # a folder of photographs, from which the head learns to ignore what video does to a picture
  finetune:
    epochs: 4
    half_tokens: true
  optimiser:
    lr: 1.0e-3
refit: true
