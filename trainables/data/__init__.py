"""Corpora, splits, word vectors, features and episodes."""
