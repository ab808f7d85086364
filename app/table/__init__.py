"""The server behind the browser table."""
