"""What the rest of a document says of each word."""
