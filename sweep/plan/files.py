"""The small files that probes attach. The mock serves them too, so that no URL leads anywhere else."""

from functools import cache

from sweep.resources import probes_folder

MOCK_ADDRESS = "sweep-mock.invalid"
MOCK = f"http://{MOCK_ADDRESS}"
"""Stands in a probe for the mock's origin, which is known only once the gateway has started."""
ROUTE = "/sweep-files/"


@cache
def files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted((probes_folder() / "files").iterdir())}


def file_at(url: str) -> bytes | None:
    _, found, name = url.partition("?")[0].rpartition(ROUTE)
    return files().get(name) if found else None
