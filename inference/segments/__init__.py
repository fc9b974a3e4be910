"""Semi-Markov search for labelled spans that do not overlap (Sarawagi and Cohen 2004).

An output scores the sum of its spans' `scores` (spans, L), plus `transitions` [earlier, later] for
each two that touch. Those are (1, L, L), or (spans, L, L) with a table for the later span. A word
outside every span scores 0. A *boundary* lies before each word, and after the last.
"""
