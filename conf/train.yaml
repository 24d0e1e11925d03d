defaults:
  - optional schema: train # the structured configs, which importing vimem.train.schema registers
  - task: short_term
  - data: mediaeval
  - features: default
  - model: default
  - trainer: default
  - logger: [csv, tensorboard]
  - _self_
  - experiment: null
  - search: null
  - override hydra/job_logging: stdout

plugins: [] # Python files or modules to import, which define features, losses or callbacks
callbacks: {} # add one with +callbacks.NAME._target_=CLASS
seed: 0
exact: false # take no shortcuts, such as int8, in the features or in the saved model
refit: false # after measuring, fit the saved model on all labels
resume: false # a run's folder, to go on with it; or true, to go on with those in hydra.sweep.dir

hydra:
  job:
    name: train
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d_%H-%M-%S_%f}
  # vimem writes .hydra/ and the log itself, once it has checked the run and set an earlier one's files aside.
  output_subdir: null
  job_logging:
    root:
      level: WARNING
      handlers: []
  hydra_logging:
    handlers:
      console:
        stream: ext://sys.stderr
