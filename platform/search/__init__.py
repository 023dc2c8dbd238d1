"""Ray Tune and Optuna."""
