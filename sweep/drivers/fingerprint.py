"""The state of the files that a user's own program can load, so that `--resume` notices a change.

Nothing tells beforehand what a program will load, so this takes in too much rather than too little. It leaves
out what a running gateway writes, such as logs and databases, or no run could ever be resumed.
"""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

_CODE = re.compile(
    r"\.(py|pyz|pth|[cm]?[jt]sx?|go|rs|rb|php|pl|lua|java|kt|cs|exs?|c|cc|cpp|h|sh|bash|j2"
    r"|jar|class|dll|wasm|node|dylib|so(\.\d+)*)$"
)
_SETTINGS = re.compile(r"\.(jsonc?|ya?ml|toml|ini|conf|cfg|env)$")
_USUAL_SETTINGS = re.compile(rf"^\.env$|(config|settings).*{_SETTINGS.pattern}")
_PROJECT_FILES = ("pyproject.toml", "package.json", "go.mod", "go.sum", "Cargo.toml", "Gemfile", "Makefile")
_INSTALLED = re.compile(r"/(site-packages|node_modules)(/|$)")
_SYSTEM = {
    Path(root, name)
    for root in ("/", "/usr", "/usr/local")
    for name in ("", "bin", "sbin", "lib", "share", "etc", "var", "opt", "run", "tmp", "dev", "proc", "sys")
}
_BUILD_CACHES = {"__pycache__", "target"}
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
_SHELL = re.compile(rb"#!.*\b(ba|da|z|k)?sh\b")
_SEPARATORS = re.compile(r"""[\s=:;&|()'"]+""")
_SCRIPT_BYTES = 64_000


def fingerprint_of(words: Sequence[str], cwd: Path | None) -> str:
    """`words` are a command's. `cwd` is the user's folder that it runs in, if it does."""
    files = _Files()
    files.follow(words, cwd or Path("/"))
    for name in _SEARCH_PATHS:
        files.follow(os.environ.get(name, "").split(os.pathsep), cwd or Path("/"))
    if cwd:
        files.add_folder(cwd)
    return hashlib.sha256(ascii(sorted(files.states.items())).encode()).hexdigest()


def _is_shared(folder: Path) -> bool:
    """Whether it holds the files of many programs."""
    return folder in _SYSTEM or folder == Path(tempfile.gettempdir()) or Path.home().is_relative_to(folder)


def _project_of(script: Path) -> Path:
    for folder in script.parents:
        if _is_shared(folder):
            break
        if folder.name == "site-packages" or any(
            (folder / name).exists() for name in (*_PROJECT_FILES, ".git")
        ):
            return folder
    return script.parent


class _Files:
    def __init__(self) -> None:
        self.states: dict[str, str] = {}
        self._seen: set[Path] = set()

    def follow(self, words: Iterable[str], cwd: Path) -> None:
        """A word may hold several names, as in `--config=FILE`, `A=DIR:DIR` or the text after `sh -c`."""
        for name in {part for word in words for part in (word, *_SEPARATORS.split(word)) if part.strip("/")}:
            with suppress(OSError, ValueError, RuntimeError):
                path = cwd / Path(name).expanduser()
                if path.is_dir():
                    self.add_folder(path)
                elif path.is_file():
                    self._add_named(path, cwd)
                if "/" not in name and (found := shutil.which(name)):
                    self._add_named(Path(found), cwd)

    def _add_named(self, path: Path, cwd: Path) -> None:
        if path in self._seen:
            return
        self._seen.add(path)
        with path.open("rb") as file:
            head = file.read(_SCRIPT_BYTES)
        is_script = head.startswith(b"#!") or bool(_CODE.search(path.name))
        if is_script or _SETTINGS.search(path.name) or os.access(path, os.X_OK):
            self._add(str(path), by_content=True)
        if (path.parent.parent / "pyvenv.cfg").is_file():
            self.add_folder(path.parent.parent)
        elif is_script:
            self.add_folder(_project_of(path.resolve()))
        if _SHELL.match(head) or path.suffix in (".sh", ".bash"):
            lines = head.decode(errors="replace").splitlines()
            self.follow([line for line in lines if not line.lstrip().startswith("#")], cwd)
        elif head.startswith(b"#!"):
            self.follow([head[2:].partition(b"\n")[0].decode(errors="replace")], cwd)

    def add_folder(self, folder: Path) -> None:
        folder = folder.resolve()
        if folder in self._seen:
            return
        self._seen.add(folder)
        if folder.match("lib/python3*") and not (folder.parents[1] / "pyvenv.cfg").exists():
            # A version manager's shim names every Python that it has, so their packages' records must do.
            for record in folder.glob("site-packages/*.dist-info/RECORD"):
                self._add(str(record), by_content=False)
            return
        is_installed = bool(_INSTALLED.search(str(folder)))
        is_shared = not is_installed and _is_shared(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    self._add_entry(entry, is_shared=is_shared, is_installed=is_installed)

    def _add_entry(self, entry: os.DirEntry[str], *, is_shared: bool, is_installed: bool) -> None:
        name = entry.name
        if entry.is_dir():
            is_skipped = name in _BUILD_CACHES or (name.startswith(".") and name not in (".venv", ".pnpm"))
            if not is_skipped and (not is_shared or Path(entry, "__init__.py").exists()):
                self.add_folder(Path(entry))
        elif entry.is_file() and (
            _CODE.search(name) or name in _PROJECT_FILES or _USUAL_SETTINGS.search(name)
        ):
            self._add(entry.path, by_content=not is_installed)
            if name.endswith(".pth") and is_installed:  # it names the source of an editable install
                lines = Path(entry).read_text(errors="replace").splitlines()
                self.follow([line for line in lines if line.startswith("/")], Path("/"))
        elif "." not in name and not is_shared and os.access(entry, os.X_OK):
            self._add(entry.path, by_content=False)

    def _add(self, path: str, *, by_content: bool) -> None:
        """Installed packages are too large to read, so their sizes and times stand for them."""
        if by_content:
            with Path(path).open("rb") as file:
                self.states[path] = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            status = os.stat(path)  # noqa: PTH116  (a Path for each of many thousand files is slow)
            self.states.setdefault(path, f"{status.st_size} {status.st_mtime_ns}")
