"""Exact answers for the small variants of tower poker: best responses, equilibria, and the bots that play them."""
