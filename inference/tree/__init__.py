"""Search on dependency trees."""
