"""The tagger and what only it needs: word features, spans and scores."""
