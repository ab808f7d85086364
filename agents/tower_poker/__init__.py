"""Tower poker's scripts, the inputs and kernels of its networks, and its endgame solver.

The shipped weights were trained on `afterstates/`, `value/`, `tells.py`, `masks.py` and the heuristic with its
`V1_WEIGHTS`, so these must not change. `heuristic.WEIGHTS` and `rollouts.py` may.
"""
