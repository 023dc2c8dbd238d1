def tune() -> None:
    """Search."""
