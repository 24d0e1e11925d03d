sequence: # only to tell what is unfamiliar, and for the baseline
  backbones: [clip]
  pca: 128
