"""Providers and servers as they really behave: a dialect, a model, and facts with their sources."""
