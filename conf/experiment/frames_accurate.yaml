# @package _global_
# The shipped `accurate` model
defaults: [frames, _self_]

model:
  frame_head:
    backbones: [clip, siglip]
