"""KernelMatrix: a matrix that a function gives, of which only one triangle ever exists.

`blocks` cuts the triangle up, `storage` holds it, `evaluator` calls the function on each block and
sends gradients back through it, `rules` has the derivatives, and `factor` puts them together.
"""
