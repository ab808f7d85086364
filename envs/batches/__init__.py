"""Many games stepped together as episodes, with rewards, resets and an opponent."""
