"""Prints how the real agents of some runs agree with their profiles. Exits 1 if one differs, or none ran."""

import sys
from collections import Counter
from pathlib import Path

from sweep.agents.verdicts import Check, agent_verdicts
from sweep.store.folder import load_run


def main(folders: list[str]) -> int:
    verdicts = [each for folder in folders for each in agent_verdicts(load_run(Path(folder)))]
    for each in verdicts:
        print(f"{each.agent} through {each.gateway} to {each.backend}: {each.verdict}, {each.check}")
        for side, reasons in (("profile", each.why), ("real", each.real)):
            for reason in reasons if each.check is Check.CONTRADICTED else ():
                print(f"  {side}, {' and '.join(reason.loops)}: {reason.text}")
    counts = Counter(each.check for each in verdicts)
    print(", ".join(f"{counts[check]} {check}" for check in Check))
    return int(bool(counts[Check.CONTRADICTED]) or not counts[Check.CONFIRMED])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
