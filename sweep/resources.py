"""Where the shipped data lives: inside the wheel, or beside the package in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def _shipped(folder: str) -> Path:
    in_checkout = _PACKAGE.parent / folder
    is_checkout = (_PACKAGE.parent / "pyproject.toml").is_file() and in_checkout.is_dir()
    return in_checkout if is_checkout else _PACKAGE / "_data" / folder


def probes_folder() -> Path:
    return _shipped("probes")


def gateways_folder() -> Path:
    return _shipped("gateways")


def published_run() -> Path:
    return _shipped("results/latest")


def cache_folder() -> Path:
    """Installed gateways and covering arrays. `SWEEP_CACHE` moves it."""
    import os

    import platformdirs

    chosen = os.environ.get("SWEEP_CACHE")
    return Path(chosen).resolve() if chosen else platformdirs.user_cache_path("gateway-sweep")
