"""An information-set tree search over many roots at once, guided by anyone's evaluator."""
