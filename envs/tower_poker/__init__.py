"""Two-player tower poker."""
