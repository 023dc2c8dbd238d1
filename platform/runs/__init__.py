"""What `train` and `tune` share: from options to a plan, and from a checkpoint to a model."""
