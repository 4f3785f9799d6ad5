"""The golden corpus: stored runs, and the verdicts that their attempts must get. `make golden` runs this.

Each folder of `runs/` was swept once and keeps its journal; its `run.json` names the stand-in's
faults or the real gateway. Never sweep one again. To cover more, add a folder and run `make golden`.
"""

import json
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

import zstandard

from tests.sweeps.harness import invoke

RUNS = sorted(path.parent for path in Path(__file__).parent.glob("runs/*/run.json"))
EXPECTED = Path(__file__).with_name("verdicts.txt")
_TALLIED = ("translations", "lossy", "lossy_core", "covered", "feasible")
_PREFACE = """\
# Written by `make golden`; do not edit. Each cell that is not preserved has a line:
#   feature: outcome shown/sent [trigger] <- outcome rule(field) of each cause
"""


@dataclass
class Verdicts:
    """`runs` has the lines of each run, by its folder's name."""

    rules: str
    runs: dict[str, list[str]]

    @classmethod
    def read(cls, path):
        head, *sections = path.read_text(encoding="utf-8").split("\n== ")
        runs = {name: lines for name, *lines in map(str.splitlines, sections)}
        return cls(head.rpartition("rules version: ")[2].strip(), runs)

    def write(self, path):
        sections = "".join("\n".join(["", f"== {name}", *lines, ""]) for name, lines in self.runs.items())
        path.write_text(f"{_PREFACE}rules version: {self.rules}\n{sections}", encoding="utf-8")


def unpacked(path):
    with zstandard.open(path) as file:
        return file.read()


def judge(folders):
    """Through the command line and the stored format alone, so that no change of the inside touches this."""
    rules, runs = "", {}
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch)
            result = invoke("replay", folder, "--out", out)
            assert result.exit_code == 0, result.output
            header = json.loads((out / "run.json").read_bytes())
            cells = [json.loads(line) for line in unpacked(out / header["cells"]).splitlines()]
        [route] = header["run"]["routes"]
        rules, runs[folder.name] = str(header["run"]["provenance"]["rules"]), list(_lines(route, cells))
    return Verdicts(rules, runs)


def _lines(route, cells):
    yield f"{route['gateway']}@{route['version']} {route['client']}:{route['backend']}"
    preserved = Counter(cell["family"] for cell in cells if cell["outcome"] == "preserved")
    for family in sorted({cell["family"] for cell in cells}):
        tally = route.get("tallies", {}).get(family, {})
        counts = ", ".join(f"{name} {tally.get(name, 0)}" for name in _TALLIED)
        yield f"{family}: {preserved[family]} preserved; {counts}"
        others = (cell for cell in cells if cell["family"] == family and cell["outcome"] != "preserved")
        yield from sorted(map(_cell_line, others))


def _cell_line(cell):
    causes = sorted({_cause(cause) for cause in cell.get("causes", ())})
    return (
        f"  {cell['feature']}: {cell['outcome']} {cell.get('reproduced', 0)}/{cell.get('runs', 0)}"
        f"{' disclosed' if cell.get('disclosed') else ''} [{' + '.join(cell.get('trigger', ()))}]"
        f" <- {', '.join(causes) or 'no cause'}"
    )


def _cause(cause):
    return f"{cause['outcome']} {cause['symptom']['rule']}({cause['symptom'].get('field', '')})"


def moves(before, after):
    """As a diff, for the runs that both have."""
    shared = (name for name in before.runs if name in after.runs)
    diffs = (unified_diff(before.runs[name], after.runs[name], name, name, lineterm="") for name in shared)
    return "\n".join(line for diff in diffs for line in diff)


def rewrite(path, now):
    before = Verdicts.read(path) if path.exists() else Verdicts("", {})
    moved = moves(before, now)
    if moved and before.rules == now.rules:
        sys.exit(
            f"{moved}\n\nThese verdicts moved, but the rules version is still {now.rules}. "
            "If they are right, raise RULES_VERSION and run `make golden` again."
        )
    now.write(path)
    print(moved or "No verdict moved.")


if __name__ == "__main__":
    rewrite(EXPECTED, judge(RUNS))
