"""Ways for the stand-in to misbehave, a module a subject.

Each takes the call, and the step that would forward it faithfully.
"""

import importlib
import pkgutil


def __getattr__(name):
    for found in pkgutil.iter_modules(__path__):
        if fault := getattr(importlib.import_module(f"{__name__}.{found.name}"), name, None):
            return fault
    raise AttributeError(f"the stand-in has no fault called {name!r}")
