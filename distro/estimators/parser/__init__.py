"""`Parser`: labelled dependency trees."""
