defaults:
  - task: short_term
  - data: mediaeval
  - features: default
  - model: default
  - trainer: default
  - logger: [csv, tensorboard]
  - _self_
  - experiment: null
  - search: null

seed: 0
refit: false # after measuring, fit the saved model on all labels
resume: false # a run's folder, to go on with it; or true, to go on with those in hydra.sweep.dir

hydra:
  job:
    name: train
  run:
    dir: ${run_folder:${resume},outputs/${now:%Y-%m-%d_%H-%M-%S_%f}}
  sweep:
    dir: multirun/${now:%Y-%m-%d_%H-%M-%S_%f}
  callbacks:
    failures:
      _target_: vimem.train.command.ReportFailures
  job_logging: # vimem prints its own log; this keeps a copy in the run's folder
    root:
      level: WARNING
      handlers: [file]
