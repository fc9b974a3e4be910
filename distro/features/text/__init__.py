"""Features of running text, for finding where its tokens and sentences end."""
