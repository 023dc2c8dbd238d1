"""What the commands do from start to end. Only these modules know several of the folders below them."""
