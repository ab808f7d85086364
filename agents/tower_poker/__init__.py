"""Players of tower poker. A bot that estimates what a side may become has its own model of that, in its `odds`.

Each numbered version is fixed, because stored weights were trained on it and papers cite its play:

    ppo-v1      ppo/
    value-v1    value/, and heuristic/ as it plays with `V1_WEIGHTS`
    best-v1     those of value-v1, best.py and endgame.py
    ppo-v2      afterstates/ and actor.py, and the odds of value/ and of heuristic/ with `V1_WEIGHTS`
    value-v2    those of ppo-v2, value/ and actor_critic.py
    best-v2     those of value-v2, best_v2.py, tells.py and endgame.py

All of them use masks.py. A later version gets modules of its own beside these. `heuristic.WEIGHTS` and
rollouts.py can change freely.
"""
