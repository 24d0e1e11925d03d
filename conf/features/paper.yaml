defaults: [paper_g1]

hog:
  pca: 256
hmp:
  pca: 128
