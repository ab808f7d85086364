"""What stands between a bot and its games: its luck, its thinking time and its faults."""
