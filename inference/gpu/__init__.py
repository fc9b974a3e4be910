"""Search on chains on a GPU."""
