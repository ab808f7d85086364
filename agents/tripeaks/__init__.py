"""Players of TriPeaks.

Version 1 is fixed, because stored weights were trained on it and papers cite its play: ppo.py for `ppo-v1`, value/
for `value-v1`, and best.py too for `best-v1`. A later version gets modules of its own beside these.
"""
