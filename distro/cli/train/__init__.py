"""`train`: a command for each estimator, in a module of its name."""
