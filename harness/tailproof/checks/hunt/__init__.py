"""Attempts to refute a theorem, by a search for the instance that most exceeds its bound."""
