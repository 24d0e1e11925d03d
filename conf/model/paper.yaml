kernel: false
hidden: [512, 256, 128, 64]
dropout: 0.0
masking: 0.3
weigh_by_responses: false
use_short_term: false
batch_size: 32
patience: 25 # under plain SGD the caption fork can stand still for a dozen epochs before it learns
loss:
  _target_: torch.nn.MSELoss
scheduler: {}
optimiser:
  name: sgd
  lr: 3.0e-3
  momentum: 0.9
