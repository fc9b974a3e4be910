"""Labelled dependency trees."""

STORED = {
    "parsing.encoder": "ArcEncoder",
    "parsing.features": "Templates",
    "parsing.parser": "Parser",
    "parsing.parts": "Arc Siblings",
    "structures.tree": "Tree",
}
