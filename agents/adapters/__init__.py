"""Users' players as bots: their objects, functions and SB3 models, and the files that they are made from."""
