"""The scrubber: the made-up keys that it takes out, and the ordinary text that it leaves alone."""

import importlib.util
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from sweep.scrub import scrub_text
from tools.bench.figures import Figure
from tools.made_up_keys import planted

_SDKS = ("openai", "anthropic", "google.genai", "aiohttp", "docker")
_NOT_THE_LIBRARY = {"site-packages", "test", "tests", "idle_test"}


def ordinary_files() -> list[Path]:
    """The standard library, whose `pydoc_data` is prose, and the sources of some SDKs."""
    library = Path(sysconfig.get_path("stdlib"))
    files = [
        path for path in library.rglob("*.py") if not _NOT_THE_LIBRARY & {*path.relative_to(library).parts}
    ]
    for spec in map(importlib.util.find_spec, _SDKS):
        for folder in (spec and spec.submodule_search_locations) or ():
            files += (path for path in Path(folder).rglob("*.py") if "tests" not in path.parts)
    return files


def measure() -> Iterator[Figure]:
    caught = [key not in scrub_text(text) for seed in range(100, 110) for key, text in planted(seed)]
    detail = f"{sum(caught)} of {len(caught)}"
    yield Figure("made-up keys taken out, %", 100 * sum(caught) / len(caught), detail, at_least=99)
    files, lines, changed_lines, changed_files = ordinary_files(), 0, 0, 0
    for path in files:
        text = path.read_text("utf-8", "replace")
        changed = sum(a != b for a, b in zip(text.split("\n"), scrub_text(text).split("\n"), strict=False))
        lines, changed_lines = lines + text.count("\n"), changed_lines + changed
        changed_files += changed > 0
    detail = f"{changed_files} of {len(files)} files and {changed_lines} of {lines} lines changed"
    yield Figure("ordinary files unchanged, %", 100 - 100 * changed_files / len(files), detail, at_least=99.5)
