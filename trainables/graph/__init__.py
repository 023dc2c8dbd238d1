"""A lasting graph of facts: its store, the matching of entities, decisions and exports."""
