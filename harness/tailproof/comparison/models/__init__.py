"""The race on a user's PyTorch model: the same seeds and minibatches, and the same effort in tuning."""
