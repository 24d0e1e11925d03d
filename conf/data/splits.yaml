val: null # a table of labels, or another data set's folder, to hold out in place of a random split
test: null # the same, for clips that only the saved model is measured on
grouped: true # clips that share a caption or a group stay on one side of every split
val_fraction: 0.2
folds: null # 1 is a single split; more cross-validates and saves a model of all labels; null chooses by the data's size
inner_fraction: 0.15 # of the training clips: chooses the epoch, the blend and a search's settings
