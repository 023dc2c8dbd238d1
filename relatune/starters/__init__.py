"""The built-in starter: its weights, how they are loaded, and how they are trained."""
