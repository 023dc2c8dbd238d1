"""Accuracy on episodes, and the metrics that every report shares."""
