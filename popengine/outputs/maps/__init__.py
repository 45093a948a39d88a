"""Map tiles and their colours."""
