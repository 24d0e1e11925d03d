name: long_term
meaning: the share of people who recognise it one to three days after seeing it once
