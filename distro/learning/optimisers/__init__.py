"""Optimisers, which turn the gradient of a minibatch into a step."""
