"""TriPeaks' scripts, the inputs and kernels of its networks, and its solver.

The shipped weights were trained on `afterstates.py` and `value/`, so these must not change.
"""
