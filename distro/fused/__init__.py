"""Prediction in one kernel, from the bytes of words to labels, for the models that allow it.

The general path makes whole arrays of features, cores and scores, and passes through Python
between them. The fused one calls the same kernels on a few sentences at a time, so that those
arrays stay in the processor's cache. It gives the same labels, unless scores tie.
"""
