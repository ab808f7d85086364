"""The Gymnasium and PettingZoo environments, each a thin layer over a batch."""
