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
  weights: null # without them, pytorchvideo's model zoo
