"""What every layer uses: array types, errors, validation, compiling and SIMD."""
