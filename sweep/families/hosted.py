"""A call to a cloud or a vendor, by what no body shows: its path, its key and its beta flags."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qs

from sweep.backends.hosts import AWS_SIGNATURE, BEARER, Auth, Flags, Host
from sweep.dialects.keys import aws_signature, presented_keys
from sweep.drivers.interface import CLIENT_KEY, UPSTREAM_KEY
from sweep.families.errors import about
from sweep.store.bodies import json_of
from sweep.store.records import Call, FindingRecord, Outcome


def listed(call: Call, header: str) -> set[str]:
    return {each.strip() for each in call.request.headers.get(header, "").split(",")} - {""}


def flaws_for_host(client: Call, backend: Call, host: Host) -> Iterator[FindingRecord]:
    if not host.serves(backend.path):
        message = f"the backend has no path {backend.path.partition('?')[0]}: {host.about}"
        yield about("path", Outcome.INVALID, "header", message)
    for name in host.missing_parameters(backend.path):
        yield about(name, Outcome.INVALID, "header", f"the backend requires the parameter {name}")
    if host.auth and not any(_presents(backend, way) for way in host.auth):
        message = f"no key is presented in a way that the backend takes: {', '.join(host.auth)}"
        yield about("authorization", Outcome.INVALID, "header", message)
    if host.flags:
        yield from _lost_flags(client, backend, host.flags)


def misplaced_key(backend: Call, auth: Auth) -> Iterator[FindingRecord]:
    """Only of our own keys. A gateway may have been given none, or a token that is presented otherwise."""
    if {UPSTREAM_KEY, CLIENT_KEY}.isdisjoint(presented_keys(backend.path, backend.request.headers)):
        return
    is_presented = any(_presents(backend, way) for way in auth.ways)
    if not is_presented or any(_presents(backend, way) for way in auth.refuses):
        message = f"the key is presented in a way that the backend refuses: {auth.about}"
        yield about("authorization", Outcome.INVALID, "header", message)


def _presents(call: Call, way: str) -> bool:
    """A key is one word, so a scheme too many spoils it."""
    headers = call.request.headers
    if way == AWS_SIGNATURE:
        return aws_signature(headers) is not None
    if way == BEARER:
        return bool(re.fullmatch(r"(?i)bearer +\S+", headers.get("authorization", "")))
    if way.startswith("?"):
        return way[1:] in parse_qs(call.path.partition("?")[2])
    return len(headers.get(way, "").split()) == 1


def _lost_flags(client: Call, backend: Call, flags: Flags) -> Iterator[FindingRecord]:
    in_header = listed(backend, flags.header)
    arrived = _in_body(backend, flags) | (in_header if flags.in_header else set())
    lost = sorted(listed(client, flags.header) - arrived)
    if flag := next((each for each in lost if each in flags.takes), None):
        fate = (
            f"stays in the header, though {flags.about}" if flag in in_header else "did not reach the backend"
        )
        yield about(flags.header, Outcome.DROPPED, "header", f"{flags.header}: {flag} {fate}")
    elif lost:
        message = f"the backend is not known to take {flags.header}: {lost[0]}"
        yield about(flags.header, Outcome.NO_EQUIVALENT, "header", message)


def _in_body(call: Call, flags: Flags) -> set[str]:
    value = json_of(call.request) if flags.in_body else None
    for key in (flags.in_body or "").split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return {each for each in value if isinstance(each, str)} if isinstance(value, list) else set()
