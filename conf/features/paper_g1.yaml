saliency:
  head: default # a shipped model's name, or a model file
captions:
  vectors: glove-wiki-gigaword-100 # a set that can be downloaded, or a GloVe or word2vec file
inception:
  pca: null
color_histogram:
  pca: null
c3d:
  weights: null # without them, the data set's official files
