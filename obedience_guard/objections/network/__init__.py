"""The small neural network that reads a doubtful call beside the lines that bear on it."""
