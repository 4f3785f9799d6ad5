"""The real agents as data: a folder each in `probes/agents/`, with `agent.toml` and an npm lock."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

import jinja2
from pydantic import AfterValidator, Field

from sweep.datafiles import Table, load_toml
from sweep.dialects import RECORDED_DIALECTS
from sweep.errors import InputError
from sweep.manifests.locks import NPM_LOCK
from sweep.plan.loops import AnswerPlace, FileTool, Program
from sweep.resources import probes_folder
from sweep.textfiles import read_text
from sweep.traffic.profiles import LoopName
from sweep.traffic.samples import Sample

FOLDER = "agents"
VARIABLES = ("url", "key", "task", "model", "node", "install", "work", "platform")
_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)


def render(template: str, values: Mapping[str, str]) -> str:
    return _JINJA.from_string(template).render(values)


def _renders(template: str) -> str:
    try:
        render(template, dict.fromkeys(VARIABLES, "x"))
    except jinja2.TemplateError as error:
        raise ValueError(f"{error}; a template may use {', '.join(VARIABLES)}") from None
    return template


def _stays_at_home(name: str) -> str:
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts:
        raise ValueError("a file goes under the agent's HOME; give a relative path without `..`")
    return name


_Template = Annotated[str, AfterValidator(_renders)]


class _Loop(Table):
    """Without a `model`, the agent chooses its own."""

    tool: FileTool
    model: str = ""


class _Agent(Table):
    """A word of `command` that comes out empty is left out. Each loop is run `tries` times."""

    format: Literal[1]
    dialect: Literal[RECORDED_DIALECTS]  # type: ignore[valid-type]
    command: Annotated[tuple[_Template, ...], Field(min_length=1)]
    answer: AnswerPlace
    loops: Annotated[dict[LoopName, _Loop], Field(min_length=1)]
    env: dict[str, _Template] = Field(default_factory=dict)
    files: dict[Annotated[str, AfterValidator(_stays_at_home)], _Template] = Field(default_factory=dict)
    tries: int = Field(default=1, ge=1, le=100)
    seconds: float = Field(default=600, gt=0, allow_inf_nan=False)


def load_agents(extra_probes: Path | None = None) -> list[Sample]:
    """The shipped agents, and those in `agents/` of the extra folder, where the same name replaces."""
    folders = [folder / FOLDER for folder in (probes_folder(), extra_probes) if folder]
    paths = {path.parent.name: path for folder in folders for path in sorted(folder.glob("*/agent.toml"))}
    return [sample for name, path in paths.items() for sample in _samples(name, path)]


def _samples(name: str, path: Path) -> Iterator[Sample]:
    agent, lock = load_toml(_Agent, path), path.with_name(NPM_LOCK)
    if not lock.exists() and any("install" in word for word in agent.command if "{{" in word):
        raise InputError(
            f"{path}: command: it names `install`, and there is no {NPM_LOCK} beside it; add one"
        )
    shared = {key: getattr(agent, key) for key in ("dialect", "command", "env", "files", "answer", "seconds")}
    locked = read_text(lock) if lock.exists() else ""
    for loop_name, loop in agent.loops.items():
        program = Program(tool=loop.tool, model=loop.model, lock=locked, **shared)
        for number in range(agent.tries):
            yield Sample(
                feature=f"{name}.{loop_name}",
                name=f"{name}.{loop_name}" + (f"/{number + 1}" if number else ""),
                dialect=agent.dialect,
                body={},
                stream=True,
                loop=program,
            )
