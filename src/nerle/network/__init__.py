"""The PyTorch modules. Sequences are time-major: [time, piece, width], padded at the end."""
