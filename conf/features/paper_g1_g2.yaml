defaults: [paper_g1]

frame_memorability:
  head: default
