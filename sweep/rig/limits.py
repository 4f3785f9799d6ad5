"""The machine's limit on open files. Whatever it spoils is the rig's error, and never a gateway's."""

import errno
import os
import resource
from contextlib import suppress

WANTED_FILES = (65536, 10240)
"""macOS refuses more than the second."""
FILES_OF_THE_RIG, FILES_PER_GATEWAY, FILES_PER_PROBE = 32, 16, 4
_NO_FILES = (errno.EMFILE, errno.ENFILE)


def raise_file_limit() -> int:
    """As far as it goes, for the gateways that we start too. Returns the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in WANTED_FILES:
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if soft == resource.RLIM_INFINITY or soft >= most:
            break
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
            return most
    return WANTED_FILES[0] if soft == resource.RLIM_INFINITY else soft


def room_for(files: int, gateways: int, width: int) -> tuple[int, int]:
    """How many of so many gateways can run at once, and how many probes each can have in flight."""
    spare = files - FILES_OF_THE_RIG
    gateways = max(1, min(gateways, spare // (FILES_PER_GATEWAY + FILES_PER_PROBE * width)))
    return gateways, max(1, min(width, (spare // gateways - FILES_PER_GATEWAY) // FILES_PER_PROBE))


def files_exhausted(error: BaseException | None) -> str:
    """The limit in words, if it is what caused the error. A driver or a gateway may only quote it."""
    while error is not None:
        said = f"{error} {getattr(error, 'log', '')}"
        if getattr(error, "errno", None) in _NO_FILES or os.strerror(errno.EMFILE) in said:
            limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
            return f"this machine allows only {limit} open files; raise that with `ulimit -n`"
        error = error.__cause__ or error.__context__
    return ""
