"""What ships with Relatune for a first run: the starter, and made-up examples."""
