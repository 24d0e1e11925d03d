name: both
meaning: the share of people who recognise it a few minutes after seeing it once; its long-term score, days after
