defaults: [paper, _self_]

inception:
  pca: 256
frame_memorability:
  head: default
embedding:
  backbones: [clip]
  pca: 768
