"""Text with its sentences, tokens and words, and its way to and from CoNLL-U and HTML."""
