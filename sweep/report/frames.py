"""pandas, loaded at its first use: that takes half a second, and most commands make no table."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["pd"]

if TYPE_CHECKING:
    import pandas as pd
else:

    class _Pandas:
        def __getattr__(self, name: str) -> object:
            return getattr(importlib.import_module("pandas"), name)

    pd = _Pandas()
