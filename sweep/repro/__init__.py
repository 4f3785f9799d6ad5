"""A failing cell as one script for bare Python. `program.py` and `checks.py` are that script's own text."""
