"""`sweep backends`: the backends and their facts, and a file checked against the real server."""

import asyncio
from collections import Counter
from pathlib import Path

import click

from sweep.backends.registry import backend_files, backend_named
from sweep.backends.rules import Rules, rules_of
from sweep.backends.schema import KINDS_OF_FACT, Backend
from sweep.cli.options import probe_folder_option
from sweep.errors import InputError, RigError
from sweep.families import load_catalog
from sweep.run.verification import Question, ask, facts_of, questions
from sweep.terminal import printable
from sweep.traffic import backend as live

_VERDICTS = {True: "agrees", False: "DIFFERS", None: "disputed"}


@click.command()
@click.argument("name", required=False)
@click.option("--live", "url", metavar="URL", help="Check NAME's facts against the real server there.")
@click.option("--live-key-env", "key_variable", metavar="VAR", help="The variable that holds its key.")
@click.option(
    "--live-max-calls", "cap", type=click.IntRange(min=1), default=30, show_default=True, metavar="N"
)
@click.option("--every-feature", is_flag=True, help="Also send each request feature, to find missing facts.")
@click.option("--dry-run", is_flag=True, help="List the calls, and make none.")
@click.option("--model", default="", metavar="NAME", help="In place of the backend's own.")
@probe_folder_option
@click.pass_context
def command(
    context: click.Context,
    /,
    name: str | None,
    url: str | None,
    key_variable: str | None,
    cap: int,
    every_feature: bool,
    dry_run: bool,
    model: str,
    probe_folder: Path | None,
) -> None:
    """List the backends, or the facts of one with their sources.

    Only --live calls a server. It exits 1 if an answer differs from the file, and 4 if the server is down.
    """
    if (key_variable or every_feature) and not (url or dry_run):
        raise InputError("--live-key-env and --every-feature are for a check; add --live URL or --dry-run")
    if name is None:
        if url or dry_run:
            raise InputError("name the backend to check, as in: sweep backends vllm --live URL")
        for known, each in backend_files().items():
            dialect = "the default of " * each.default + each.dialect
            _say(f"{known} ({dialect}, {each.default_model}): {each.about}")
        return
    try:
        backend = backend_named(name)
    except ValueError as error:
        raise InputError(str(error)) from None
    if not (url or dry_run):
        _list_facts(backend)
        return
    rules = rules_of(backend, model)
    planned = questions(rules, load_catalog(probe_folder), every_feature=every_feature)
    if dry_run or url is None:
        _say("\n".join([*(each.name for each in planned), f"{len(planned)} calls would be made."]))
        return
    server = live.Backend.from_flags(f"{name}={url}", key_variable, cap)
    if len(planned) > cap:
        raise InputError(
            f"--live: this would make {len(planned)} calls, over the cap of {cap}; raise --live-max-calls"
        )
    server.check_reachable()
    click.echo(f"Live: {len(planned)} calls to {server.url} as {rules.model} (the cap is {cap}).", err=True)
    try:
        context.exit(asyncio.run(_check(server, rules, planned)))
    except live.BackendDown as down:
        raise RigError(str(down).replace(" with --resume", "")) from None


def _say(text: str) -> None:
    click.echo(printable(text, keep_lines=True))


def _list_facts(backend: Backend) -> None:
    stated = {kind: getattr(backend, kind) for kind in KINDS_OF_FACT}
    if host := backend.host:
        stated = {"host": [host], "flags": [host.flags] if host.flags else [], "errors": host.errors} | stated
    elif backend.auth:
        stated = {"auth": [backend.auth]} | stated
    for kind, facts in stated.items():
        for fact in facts:
            models = getattr(fact, "models", ())
            _say(f"{kind}: {fact.about}" + (f" ({', '.join(models)})" if models else ""))
            lines = [f"disputed: {fact.disputed}"] if getattr(fact, "disputed", "") else []
            lines += [
                *(f"document: {each}" for each in fact.documents),
                *(f"report: {each}" for each in fact.reports),
            ]
            _say("\n".join(f"    {line}" for line in lines))


async def _check(server: live.Backend, rules: Rules, planned: list[Question]) -> int:
    verdicts: Counter[str] = Counter()
    for question in planned:
        result = await ask(server, rules, question)
        verdicts[verdict := _VERDICTS[result.agrees]] += 1
        facts = (
            "; ".join(fact.about for fact in question.against or question.tests) or "no fact is against it"
        )
        _say(f"{verdict:<8} {question.name}: {result.seen} [{facts}]")
        if question is planned[0] and not result.agrees:
            raise RigError(
                "the plain request was refused, so no other answer would say anything; check --model"
            )
    for fact in facts_of(rules):
        if not any(fact in each.tests and {*each.against} <= {fact} for each in planned):
            _say(f"untested {fact.about}")
    _say(
        f"{len(planned)} calls: "
        + ", ".join(f"{count} {verdict.lower()}" for verdict, count in verdicts.items())
    )
    return int(_VERDICTS[False] in verdicts)
