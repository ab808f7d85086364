"""Splitting each change in a game's value into the player's choice and the luck of the cards."""
