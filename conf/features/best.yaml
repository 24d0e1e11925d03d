defaults: [default, _self_]

saliency:
  head: accurate
frame_memorability:
  head: accurate
embedding:
  backbones: [clip, siglip, dinov2]
optical_flow:
  pca: null
action:
  backbone: microsoft/xclip-base-patch32 # or x3d, from pytorchvideo's model zoo
  weights: null # a file of X3D's, in place of either
