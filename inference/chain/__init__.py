"""Search on chains."""
