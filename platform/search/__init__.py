"""A search's definition, and its Optuna journal."""
