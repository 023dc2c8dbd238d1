"""The page of `graph ui`, and the routes behind it."""
