text:
  encoders: [clip]
