"""The searches: a race between rollouts, two on learned values, and the tree search for any evaluator."""
