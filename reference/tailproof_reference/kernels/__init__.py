"""Compiled loops. They check nothing: call them through the modules that wrap them.

A kernel's arrays are C-contiguous float64 with the runs on the last axis, and every inner loop is over runs, so that
it vectorizes. A run's result never depends on which other runs share its block.

numba refreshes a cached kernel only when the kernel's own file changes. After an edit to a helper in `jit.py`,
`lanes.py`, `elementary.py`, `power.py` or `variates.py`, delete the `__pycache__` of its callers; the Makefile does so.
"""
