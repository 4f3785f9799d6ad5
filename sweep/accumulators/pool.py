"""Notes on client streams, from every official SDK that can run here."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

from sweep.accumulators.meaning import corruption
from sweep.accumulators.runtimes import LANGUAGES, Language, Runtime
from sweep.dialects import DIALECTS
from sweep.store.records import SdkNote

_REMEMBERED_STREAMS = 4096
_LONGEST_MESSAGE = 300


class _Unanswered(Exception):
    """An SDK said nothing of a stream. An exception, so that no cache remembers it."""


class Accumulators:
    """Thread-safe and blocking. Nothing is installed or started until a stream needs it."""

    def __init__(self, languages: Sequence[Language] = LANGUAGES) -> None:
        self._runtimes = [Runtime(language) for language in languages]
        self._fault = lru_cache(_REMEMBERED_STREAMS)(_fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for runtime in self._runtimes:
            runtime.close()

    def prepare(self, dialect: str) -> None:
        """Returns at once, while the SDKs load for streams that are to come."""
        for runtime in self._runtimes:
            if dialect in runtime.language.packages and runtime.sdk(dialect) not in runtime.versions:
                threading.Thread(target=runtime.assemble, args=(dialect, b""), daemon=True).start()

    def notes(self, dialect: str, stream: bytes, faithful: bytes) -> list[SdkNote]:
        """A note for each SDK that fails on `stream` and passes `faithful`, a stream of the same script."""
        notes = []
        for runtime in self._runtimes:
            if dialect not in runtime.language.packages:
                continue
            try:
                fault = self._fault(runtime, dialect, stream)
                if fault and not self._fault(runtime, dialect, faithful):
                    sdk = runtime.sdk(dialect)
                    notes.append(SdkNote(sdk=sdk, version=runtime.versions[sdk], message=_one_line(fault)))
            except _Unanswered:
                continue
        return notes

    def versions(self) -> dict[str, str]:
        """Of the SDKs that have been given a stream."""
        return {
            sdk: version for runtime in self._runtimes for sdk, version in sorted(runtime.versions.items())
        }

    def unavailable(self) -> list[str]:
        """Why some SDKs were not used, or missed a stream."""
        return list(dict.fromkeys(problem for runtime in self._runtimes for problem in runtime.problems))


def _fault(runtime: Runtime, dialect: str, stream: bytes) -> str | None:
    answer = runtime.assemble(dialect, stream)
    if answer is None:
        raise _Unanswered
    if "error" in answer:
        return f"raises {answer['error']}"
    reader = DIALECTS[dialect].reader
    return corruption(reader.stream(stream), reader.reply(answer.get("message")))


def _one_line(text: str) -> str:
    line = " ".join(text.encode(errors="replace").decode().split())
    return line if len(line) <= _LONGEST_MESSAGE else line[:_LONGEST_MESSAGE] + "..."
