# @package _global_
# Maximises Spearman on the inner split. Needs the `search` extra.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
    params:
      model.optimiser.lr: tag(log, interval(1e-4, 3e-3))
      model.dropout: interval(0.0, 0.5)
      model.masking: interval(0.1, 0.5)
