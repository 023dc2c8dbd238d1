"""Encoders turn a sentence and its entity pair into a vector."""
