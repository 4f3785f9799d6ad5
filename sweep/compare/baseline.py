"""A sweep into its own baseline's folder. The new run waits inside it, and replaces it only by passing."""

import shutil
from pathlib import Path

from sweep.errors import StorageError
from sweep.store.folder import read_evidence, save_run
from sweep.store.journal import exclusive_use
from sweep.store.records import MEASURED, Run

CANDIDATE = "candidate"


def folder_for_sweep(out: Path, baseline: Path | None) -> Path:
    return out / CANDIDATE if baseline and out.exists() and out.samefile(baseline) else out


def store_place(folder: Path, out: Path, run: Run, *, passed: bool) -> tuple[Path, str]:
    """Where the run that was swept into `folder` ends up, and a sentence that says so."""
    if folder != out:
        if not passed or run.provenance.stopped or not any(cell.outcome in MEASURED for cell in run.cells):
            return folder, f"The baseline in {out} was left as it was. The run is in {folder}."
        _replace(out, folder, run)
    return out, f"The run is in {out}."


def _replace(baseline: Path, candidate: Path, run: Run) -> None:
    with exclusive_use(baseline), exclusive_use(candidate):
        save_run(baseline, run, read_evidence(candidate))
        try:
            if (baseline / "journal").exists():
                (baseline / "journal").rename(candidate / "replaced-journal")
            (candidate / "journal").rename(baseline / "journal")
        except OSError as error:
            raise StorageError(
                f"cannot move {candidate / 'journal'} to {baseline}: {error.strerror}"
            ) from None
        shutil.rmtree(candidate, ignore_errors=True)
