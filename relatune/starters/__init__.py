"""The built-in starters: their weights, how they are loaded, and how they are trained."""

from pathlib import Path

CLASSIFIER, EXTRACTOR = Path(__file__).with_name("classifier"), Path(__file__).with_name("extractor")
ADAPTER, ABOUT = "adapter.safetensors", "starter.json"
