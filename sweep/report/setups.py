"""How a gateway was set up, as steps that its maintainer can follow by hand."""

import re
import shlex
from dataclasses import dataclass
from pathlib import PurePosixPath

from sweep.store.records import GatewayRecord

_LANGUAGES = {
    ".json": "json",
    ".jsonc": "jsonc",
    ".toml": "toml",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".py": "python",
}
_USUAL_PORT = "8080"
_PLACEHOLDERS = {
    r"\bDIR\b": ".",
    r"(?<![\w-])HOST\b(?!=)": "127.0.0.1",
    r"\bmock\b(?=:9\d\d\d|$)": "127.0.0.1",
}


@dataclass(frozen=True)
class File:
    """It `is_flattened` in a run that stored only the one line of its settings."""

    name: str
    text: str
    is_flattened: bool = False

    @property
    def language(self) -> str:
        return _LANGUAGES.get(PurePosixPath(self.name).suffix, "")


@dataclass(frozen=True)
class Setup:
    """For one machine and one folder, with the backend on port 9000. `others` are the remaining settings."""

    install: str
    files: list[File]
    start: str
    port: str
    others: list[str]


def _by_hand(text: str) -> str:
    for placeholder, value in _PLACEHOLDERS.items():
        text = re.sub(placeholder, value, text)
    return text


def setup_of(gateway: GatewayRecord) -> Setup:
    files = {name: File(name, _by_hand(text).rstrip()) for name, text in gateway.files.items()}
    commands, variables, others = {}, [], []
    for setting in map(_by_hand, gateway.settings):
        kind, _, text = setting.partition(": ")
        if kind in ("command", "program"):
            commands[kind] = text
        elif kind == "env":
            name, _, value = text.partition("=")
            variables.append(f"{name}={shlex.quote(value)}")
        elif kind.startswith("file "):
            name = kind.removeprefix("file ")
            files.setdefault(name, File(name, text, is_flattened=True))
        elif not kind.startswith("header to "):  # the request has its own
            others.append(setting)
    is_program = "--program" in gateway.selector
    command = commands.get("program" if is_program else "command", "")
    port = re.search(r"(?i)port\W{1,4}(?!9000)(\d{4,5})\b", " ".join(gateway.settings))
    return Setup(
        install="" if is_program else gateway.install,
        files=list(files.values()),
        start=" ".join([*variables, command]) if command else "",
        port=port[1] if port else _USUAL_PORT,
        others=others if command else [*others, *(f"env: {each}" for each in variables)],
    )
