defaults:
  - train
  - _self_

shards: 1 # split the clips into this many parts ...
shard: 0 # ... and extract this one

hydra:
  run:
    dir: .
