"""The run folders that commands read."""

from pathlib import Path

import click

from sweep.resources import published_run

PUBLISHED = "published"


def or_published(context: click.Context, argument: click.Parameter, folder: Path) -> Path:
    """The word `published` names the run that the release carries, unless a folder has that name."""
    return published_run() if folder == Path(PUBLISHED) and not folder.exists() else folder
