"""People at the browser table: who they are, where they meet, and what they win."""
