"""Banded and BlockArrow: matrices that are dense only near the diagonal, and their factors."""
