"""Corpora, splits and episodes."""
