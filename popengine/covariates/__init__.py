"""What is known of each cell, computed tile by tile and cached."""
