"""The MLflow model: answers requests with the `Classifier` saved beside it."""
