"""Training a fast student on a teacher's probabilities for unlabelled pairs (Hinton, Vinyals and Dean, 2015)."""
