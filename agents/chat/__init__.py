"""A language model as a bot."""
