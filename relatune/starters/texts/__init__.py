"""The texts that the extractor's starter learns from."""
