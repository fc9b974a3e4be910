"""`train`: a command for each estimator, and one for a plain `Model`, each in its module."""
