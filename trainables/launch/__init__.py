"""Adapters between the training loop and Ray Tune, Ray Train and MLflow."""
