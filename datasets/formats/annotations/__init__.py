"""Texts with spans by character offsets, as annotation tools export and import them."""
