"""What is made of found objects: rows of a table, drawn frames and saved chips."""
