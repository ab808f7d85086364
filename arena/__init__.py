"""Measuring strength."""
