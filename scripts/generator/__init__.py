"""Turns src/api/routines.toml into the files that repeat each routine's signature."""
