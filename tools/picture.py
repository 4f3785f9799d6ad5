"""Take the README's picture of the explorer, with headless Chromium."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

from sweep.atomic import write_atomically
from sweep.cli.report import rule_sentences
from sweep.errors import SweepError
from sweep.report.markdown import EXPLORER_PICTURE
from sweep.report.publish import report_text

NO_CALLS_HOME = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def screenshot(program: str, html: str, view: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "matrix.html")
        write_atomically(path, html)
        with playwright.chromium.launch(executable_path=program, args=NO_CALLS_HOME) as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 800}, color_scheme="light")
            page.goto(f"{path.as_uri()}#{view}", wait_until="networkidle")
            return page.screenshot()


@click.command(help=__doc__)
@click.argument("run", type=click.Path(path_type=Path), default="results/latest")
@click.option("--view", default="", help="What follows # in the address of the view. Default: the first.")
@click.option("-o", "--output", type=click.Path(path_type=Path, dir_okay=False), default=EXPLORER_PICTURE)
def main(run: Path, view: str, output: Path) -> None:
    names = [os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        raise click.UsageError("no Chromium is on PATH; install it, or name it in CHROMIUM")
    try:
        write_atomically(output, screenshot(program, report_text(run, "html", rule_sentences()), view))
    except SweepError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)
    click.echo(f"wrote {output}", err=True)


if __name__ == "__main__":
    main()
