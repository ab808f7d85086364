"""Games as pandas tables: a row for each game, and a row for each move."""
