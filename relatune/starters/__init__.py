"""The built-in starter: its weights, how they are loaded, and how they are trained."""

STARTER = "starter"  # its name, wherever a model is named
