defaults: [paper, _self_]

inception:
  pca: 256
frame_memorability:
  head: default
embedding:
  backbones: [clip]
  pca: 768
sequence:
  backbones: [clip]
  pca: 128
text:
  encoders: [clip]
audio:
  encoders: [whisper]
