"""Search under linear constraints, which may span a whole instance and so fit no table."""
