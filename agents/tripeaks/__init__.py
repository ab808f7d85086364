"""Players of TriPeaks.

Each numbered version is fixed, because stored weights were trained on it and papers cite its play: ppo.py for `ppo-v1`,
afterstates.py and actor.py for `ppo-v2`, value/ for `value-v1` and `value-v2`, and best.py and best_v2.py for the
searches on them. A later version gets modules of its own beside these.
"""
