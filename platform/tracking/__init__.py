"""MLflow: runs, packaging and the promotion gate."""
