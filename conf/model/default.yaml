kernel: true # the Gaussian process beside the dense layers
hidden: [256, 128, 64, 32] # the first four of the five dense layers; null leaves the Gaussian process alone
dropout: 0.2
masking: 0.3 # how often training hides each optional input, so that bare clips can be scored
weigh_by_responses: true
use_short_term: true # as help for task=long_term; MediaEval's required run forbids it
batch_size: 128
patience: 5
loss:
  _target_: torch.nn.MSELoss
scheduler: {}
optimiser:
  name: adamw
  lr: 5.0e-4
  weight_decay: 0.1
