grouped: true # clips that share a caption or a group stay on one side of every split
val_fraction: 0.2
folds: 1 # 2 or more cross-validates, and then fits the saved model on all labels
inner_fraction: 0.15 # of the training clips: chooses the epoch, the blend and a search's settings
