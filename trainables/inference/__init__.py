"""From a trained method and a user's examples to calibrated answers, with no training."""
