"""The bots and the adviser of the table, which think in processes that can be killed."""
