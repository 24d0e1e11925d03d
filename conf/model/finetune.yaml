defaults: [default, _self_]

hidden: null
finetune: # low-rank adapters on a backbone's last blocks, in place of the forked network
  backbone: clip
  blocks: 5
  rank: 4
  epochs: 6
  frames: 1 # of a clip's ten, drawn afresh in each epoch
  token_dropout: 0.5
  half_tokens: false # score a frame from half of its patches, for half the time
batch_size: 32
patience: null # no early stopping: the schedule ends at trainer.max_epochs, and the last weights are kept
scheduler:
  _target_: vimem.model.schedules.warmup_cosine
optimiser:
  lr: 2.0e-3 # at 5e-3 the training collapses
  weight_decay: 0.01
