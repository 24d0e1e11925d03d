"""Run features over many clips: decoding, batching and the cache."""
