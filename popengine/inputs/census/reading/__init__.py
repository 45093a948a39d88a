"""From a level's two files to rows of people: which columns, which rows, and in what unit."""
