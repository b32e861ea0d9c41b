"""What is made of found objects, besides their table: drawn frames and saved chips."""
