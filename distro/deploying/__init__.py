"""Filling the cache of kernels ahead of time, as `distrolearn compile` does.

numba compiles a kernel for the types that a call brings. So nothing here names a kernel: it runs
the public operations on made-up input, and whatever they need gets compiled.
"""
