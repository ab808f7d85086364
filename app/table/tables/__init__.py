"""The tables. Each is its setup and a log of timed events in the database, and is rebuilt from them."""
