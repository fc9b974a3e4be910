"""A pipeline that finds entities, at work on files."""
