"""Players of tower poker."""
