"""Training a model's encoder on a user's own relations, and measuring that by cross-validation."""
