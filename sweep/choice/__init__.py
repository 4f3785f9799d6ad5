"""Which gateway to use: capabilities in the words of a user, and the ranking. Quick to import."""
