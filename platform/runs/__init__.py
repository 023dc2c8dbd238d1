"""Plans, and the plain records that runs leave behind."""
