"""The SDKs of one language: their locked environment, and the worker that runs them."""

import base64
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sweep.accumulators.worker import Worker, WorkerLost
from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.drivers.environments import node_environment, python_environment, stage
from sweep.drivers.interface import DriverLost, StartFailure
from sweep.manifests.runtimes import find_node

_HERE = Path(__file__).resolve().parent
_OLDEST_NODE = 20
_MOST_RESTARTS = 2


@dataclass(frozen=True, slots=True)
class Language:
    """`packages` has the SDK of each dialect. `install` gives the command that starts a worker."""

    name: str
    packages: Mapping[str, str]
    install: Callable[[threading.Event], list[str]]
    start_seconds: float = 120
    stream_seconds: float = 30


def _install_python(cancelled: threading.Event) -> list[str]:
    lock = (_HERE / "python" / "requirements.txt").read_text(encoding="utf-8")
    folder = python_environment(lock, cancelled=cancelled)
    return [str(folder / "bin" / "python"), "-I", str(_HERE / "python" / "worker.py")]


def _install_node(cancelled: threading.Event) -> list[str]:
    lock = (_HERE / "node" / "package-lock.json").read_text(encoding="utf-8")
    folder = node_environment(lock, node=_OLDEST_NODE, cancelled=cancelled)
    return [str(find_node(_OLDEST_NODE).path), str(_HERE / "node" / "worker.mjs"), str(folder)]


def _packages(language: str) -> dict[str, str]:
    return {name: dialect.sdks[language] for name, dialect in DIALECTS.items() if language in dialect.sdks}


LANGUAGES = (
    Language("Python", _packages("Python"), _install_python),
    Language("Node", _packages("Node"), _install_node),
)


class Runtime:
    """Starts its worker on first use. Trouble is kept in `problems`, and is never raised."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.versions: dict[str, str] = {}
        self.problems: list[str] = []
        self._turn = threading.Lock()
        self._ended = threading.Event()
        self._worker: Worker | None = None
        self._installed: dict[str, str] = {}

    def sdk(self, dialect: str) -> str:
        return f"{self.language.packages[dialect]} ({self.language.name})"

    def assemble(self, dialect: str, stream: bytes) -> Json:
        """An object with the SDK's `message` or its `error`, or None where the SDK gave no answer."""
        with self._turn:
            worker = self._running_worker()
            if worker is None:
                return None
            job = {"dialect": dialect, "stream": base64.b64encode(stream).decode()}
            try:
                answer = worker.ask(job, self.language.stream_seconds)
            except WorkerLost as loss:
                self._worker = None
                self._report(f"a stream was not checked: the worker {loss}")
                if len(self.problems) > _MOST_RESTARTS:
                    self._give_up("their worker was lost too often")
                return None
            self.versions[self.sdk(dialect)] = self._installed[self.language.packages[dialect]]
            return answer

    def close(self) -> None:
        self._ended.set()
        self._stop_worker()  # wakes a caller that is waiting for it
        with self._turn:
            self._stop_worker()

    def _stop_worker(self) -> None:
        if worker := self._worker:
            worker.close()

    def _running_worker(self) -> Worker | None:
        if self._worker is None and not self._ended.is_set():
            try:
                with stage("install"):
                    command = self.language.install(self._ended)
                self._worker = Worker(command)
                self._installed = self._worker.read(self.language.start_seconds)
            except (StartFailure, DriverLost) as failure:
                self._give_up(str(failure))
            except WorkerLost as loss:
                self._give_up(f"their worker {loss}")
        return None if self._ended.is_set() else self._worker

    def _give_up(self, reason: str) -> None:
        self._report(f"not used: {reason}")
        self._ended.set()

    def _report(self, problem: str) -> None:
        if not self._ended.is_set():
            self.problems.append(f"{self.language.name} SDKs: {problem}")
