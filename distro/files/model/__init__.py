"""A plain `Model` at work on files, as a tagger or as a parser."""
