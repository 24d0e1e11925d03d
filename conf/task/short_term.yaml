name: short_term
meaning: the share of people who recognise it a few minutes after seeing it once
