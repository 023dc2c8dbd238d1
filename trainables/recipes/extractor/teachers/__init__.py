"""Slow, strong models that label a sample of a user's documents, for the extractor to learn from."""
