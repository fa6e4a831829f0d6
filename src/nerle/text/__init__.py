"""From strings to sentences of token ids with true offsets."""
