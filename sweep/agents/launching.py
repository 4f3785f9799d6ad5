"""Runs a real agent once: in a new HOME and folder, with an empty environment and a dummy key."""

import asyncio
import json
import os
import platform
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sweep.agents.programs import render
from sweep.agents.task import FILES, TASK
from sweep.conversation import Json
from sweep.dialects.writing import dig
from sweep.drivers.environments import node_environment, stage
from sweep.drivers.interface import CLIENT_KEY
from sweep.drivers.ownership import own_folder, remove_tree
from sweep.drivers.sessions import Session
from sweep.manifests.runtimes import find_node
from sweep.plan.loops import AnswerPlace, Program

_OLDEST_NODE = 20
_POLL_SECONDS = 0.05
_PROCESSORS = {"x86_64": "x64", "aarch64": "arm64"}


async def launch(program: Program, url: str) -> str:
    """Its answer, which is empty if it gave none. Raises `TimeoutError` and `StartFailure`."""
    values = await _installed(program) | {"url": url, "key": CLIENT_KEY, "task": TASK, "model": program.model}
    folder = Path(tempfile.mkdtemp(prefix="agent-", dir=own_folder()))
    try:
        with stage("start"):
            session = _start(program, values, folder)
        try:
            async with asyncio.timeout(program.seconds):
                while not session.ending():
                    await asyncio.sleep(_POLL_SECONDS)
            return answer_in(session.log(), program.answer)
        finally:
            await asyncio.to_thread(session.stop)
    finally:
        remove_tree(folder)


async def _installed(program: Program) -> dict[str, str]:
    machine = platform.machine().lower()
    values = {"platform": f"{sys.platform}-{_PROCESSORS.get(machine, machine)}", "node": "", "install": ""}
    cancelled = threading.Event()

    def install() -> dict[str, str]:
        folder = node_environment(program.lock, node=_OLDEST_NODE, cancelled=cancelled)
        return {"install": str(folder / "node_modules"), "node": str(find_node(_OLDEST_NODE).path)}

    try:
        return values | (await asyncio.to_thread(install) if program.lock else {})
    finally:
        cancelled.set()


def _start(program: Program, values: dict[str, str], folder: Path) -> Session:
    home, temporary, work = folder / "home", folder / "tmp", folder / "work"
    values = values | {"work": str(work)}
    files = {home / name: render(text, values) for name, text in program.files.items()}
    for each in (home, temporary, work):
        each.mkdir()
    for path, text in (files | {work / name: text for name, text in FILES.items()}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    env = {"PATH": os.defpath, "HOME": str(home), "TMPDIR": str(temporary)}
    env |= {name: render(text, values) for name, text in program.env.items()}
    command = [word for template in program.command if (word := render(template, values))]
    return Session(command, env, work, folder)


def answer_in(output: str, place: AnswerPlace) -> str:
    answers = [
        dig(each, *place.at.split("."))
        for each in _objects(output)
        if all(dig(each, *path.split(".")) == value for path, value in place.where.items())
    ]
    return next((answer for answer in reversed(answers) if isinstance(answer, str)), "")


def _objects(output: str) -> Iterator[Json]:
    """Those that open a line. Warnings may stand between them."""
    for opening in re.finditer(r"^\{", output, re.MULTILINE):
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder().raw_decode(output, opening.start())[0]
