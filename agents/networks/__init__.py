"""Learned networks as bots, played without torch, and their weights on disk."""
