"""Means, Elo and ratings, each with its interval. Nothing here plays a game."""
