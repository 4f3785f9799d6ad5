"""Binary search over a gateway's releases for the one in which a cell changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sweep.datafiles import suggestion
from sweep.errors import InputError
from sweep.store.records import MEASURED, Run


@dataclass(frozen=True)
class Measurement:
    """A cell at one release. `detail` is its finding, or why it was not measured."""

    version: str
    outcome: str
    detail: str = ""

    @property
    def usable(self) -> bool:
        return self.outcome in MEASURED


@dataclass(frozen=True)
class Bisection:
    """`after` is the first usable release that differs from `before`; `skipped` lie between the two."""

    before: Measurement
    after: Measurement
    skipped: list[Measurement]
    newest: Measurement

    @property
    def changed(self) -> bool:
        return self.before.outcome != self.after.outcome


def measurement_of(run: Run, version: str, feature: str) -> Measurement:
    """`run` swept one release on one route."""
    cells = [cell for cell in run.cells if cell.feature == feature]
    if len(cells) > 1:
        families = ", ".join(cell.family for cell in cells)
        raise InputError(f"several families have the feature {feature!r} ({families}); choose with --family")
    if not cells:
        return Measurement(version, "not-run", "the dialect that it forwards cannot express the feature")
    (cell,) = cells
    return Measurement(version, cell.outcome, cell.causes[0].finding.message if cell.causes else cell.reason)


def releases_between(releases: Sequence[str], span: str) -> list[str]:
    """`span` is `A..B`, and both are included. `releases` are oldest first."""
    first, dots, last = span.partition("..")
    if not (first and dots and last):
        raise InputError(f"--versions {span}: expected two releases, as in 1.2.0..1.9.3")
    for version in (first, last):
        if version not in releases:
            raise InputError(f"--versions: no release {version!r}; {suggestion(version, list(releases))}")
    start, end = releases.index(first), releases.index(last)
    if start >= end:
        raise InputError(f"--versions {span}: name the older release first, then a newer one")
    return list(releases[start : end + 1])


def bisect(versions: Sequence[str], measure: Callable[[str], Measurement]) -> Bisection:
    """Assumes one change in the span. No release is measured twice; an unusable end moves inwards."""
    measured: dict[int, Measurement] = {}

    def first_usable(indices: Sequence[int]) -> int | None:
        for index in indices:
            if index not in measured:
                measured[index] = measure(versions[index])
            if measured[index].usable:
                return index
        return None

    low = first_usable(range(len(versions)))
    high = None if low is None else first_usable(range(len(versions) - 1, low, -1))
    if low is None or high is None:
        failed = next(each for each in measured.values() if not each.usable)
        raise InputError(
            f"fewer than two of these releases could be measured ({failed.version}: {failed.detail}); "
            "choose other --versions"
        )
    newest = measured[high]
    while measured[low].outcome != measured[high].outcome:
        middle = (low + high) / 2
        probe = first_usable(sorted(range(low + 1, high), key=lambda index: abs(index - middle)))
        if probe is None:
            break
        low, high = (probe, high) if measured[probe].outcome == measured[low].outcome else (low, probe)
    skipped = [measured[index] for index in range(low + 1, high) if index in measured]
    return Bisection(measured[low], measured[high], skipped, newest)


def conclusion(found: Bisection) -> str:
    before, after = found.before, found.after
    if not found.changed:
        return f"No change: {before.outcome} in both {before.version} and {after.version}."
    lines = [f"Changed in {after.version}: {before.outcome} in {before.version}, then {after.outcome}."]
    if found.skipped:
        names = ", ".join(each.version for each in found.skipped)
        lines.append(f"The change may be earlier, in a release that could not be measured: {names}.")
    if after.outcome != found.newest.outcome:
        lines.append(f"It changed again later: {found.newest.outcome} in {found.newest.version}.")
    if "flaky" in (before.outcome, after.outcome):
        lines.append("A flaky cell can differ by chance; confirm it with more --runs.")
    return "\n".join(lines)
