"""Annotated texts, in which every entity is marked. A row is a text, and gives the pairs of its sentences."""
