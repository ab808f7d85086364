"""Matches and tournaments: many deals, played in blocks and reported with intervals."""
