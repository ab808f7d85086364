"""What only `ppo-v1` and `best-v1` need. It is frozen, since stored weights were trained on it and papers cite it."""
