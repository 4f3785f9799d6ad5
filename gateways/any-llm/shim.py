"""Puts any-llm behind HTTP. A body's fields become the call's arguments, and its result is written whole.

Nothing is translated here. Three arguments go by the library's own names: `input_data`, `output_format`
and `betas`. A field for which the call has no argument goes in `extra_body`, if the backend speaks the same
dialect. What the library logs as a warning during a call goes into a response header.
"""

import inspect
import json
import logging
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from aiohttp import web
from any_llm import AnyLLM
from any_llm.exceptions import InvalidRequestError, UnsupportedParameterError
from botocore.exceptions import ParamValidationError
from pydantic import BaseModel

METHODS = {"/v1/messages": "amessages", "/v1/chat/completions": "acompletion", "/v1/responses": "aresponses"}
ARGUMENT_NAMES = {"amessages": {"output_config": "output_format"}, "aresponses": {"input": "input_data"}}
NAMED = {method: set(inspect.signature(getattr(AnyLLM, method)).parameters) for method in METHODS.values()}
# A vendor's SDK refuses an argument with a TypeError or a ValueError, and botocore with an error of its own.
SDK_REFUSALS = (TypeError, ValueError, ParamValidationError)
REFUSALS = (UnsupportedParameterError, InvalidRequestError, NotImplementedError, *SDK_REFUSALS)

BACKENDS = json.loads(Path(sys.argv[1]).read_text())
warned: ContextVar[list[str]] = ContextVar("warned")


@cache
def client(name: str) -> AnyLLM:
    backend = BACKENDS[name]
    create = AnyLLM.create_openai_compatible if backend["provider"] == "openai-compatible" else AnyLLM.create
    return create(backend["provider"], **backend["access"], **backend["options"])


class WarningCollector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warned.get([]).append(record.getMessage()[:200])


def warning_headers() -> dict[str, str]:
    return {"x-library-warnings": json.dumps(warned.get()[:10])} if warned.get() else {}


def error_json(error: Exception) -> str:
    return json.dumps({"type": "error", "error": {"type": type(error).__name__, "message": str(error)}})


def without_made_up_nulls(value: Any, dumped: Any) -> Any:
    """A dump has a null for each field that nobody set, which would read as the library's invention."""
    if isinstance(value, BaseModel) and isinstance(dumped, dict):
        fields = type(value).model_fields
        for name, field in fields.items():
            key, inner = field.serialization_alias or name, getattr(value, name, None)
            if inner is None and name not in value.model_fields_set:
                dumped.pop(key, None)
            else:
                without_made_up_nulls(inner, dumped.get(key))
    elif isinstance(value, list) and isinstance(dumped, list):
        for pair in zip(value, dumped, strict=True):
            without_made_up_nulls(*pair)
    return dumped


def result_json(result: Any) -> str:
    return json.dumps(
        without_made_up_nulls(result, result.model_dump(mode="json", by_alias=True, warnings=False))
    )


async def call_library(request: web.Request) -> Any:
    method, body = METHODS[request.path], await request.json()
    backend = BACKENDS[body["model"]]
    names = ARGUMENT_NAMES.get(method, {})
    arguments = {names.get(name, name): value for name, value in body.items() if value is not None}
    if method in backend["native"]:
        unnamed = [name for name in arguments if name not in NAMED[method]]
        if unnamed and backend["provider"] != "bedrock":  # botocore has no extra_body
            arguments["extra_body"] = {name: arguments.pop(name) for name in unnamed}
        if method == "amessages" and (betas := request.headers.get("anthropic-beta")):
            arguments["betas"] = betas.split(",")
    return await getattr(client(body["model"]), method)(**arguments | {"model": backend["model"]})


async def frames(events: AsyncIterator[Any], *, named: bool) -> AsyncIterator[str]:
    async for event in events:
        yield (f"event: {event.type}\n" if named else "") + f"data: {result_json(event)}\n\n"
    if not named:
        yield "data: [DONE]\n\n"


async def stream(request: web.Request, events: AsyncIterator[Any]) -> web.StreamResponse:
    pending = frames(events, named=METHODS[request.path] != "acompletion")
    first = await anext(pending, "")  # some providers make their call, and raise, only now
    response = web.StreamResponse(headers={"content-type": "text/event-stream", **warning_headers()})
    await response.prepare(request)
    await response.write(first.encode())
    try:
        async for frame in pending:
            await response.write(frame.encode())
    except Exception as error:
        await response.write(f"event: error\ndata: {error_json(error)}\n\n".encode())
    return response


async def handle(request: web.Request) -> web.StreamResponse:
    warned.set([])
    try:
        result = await call_library(request)
        if hasattr(result, "__aiter__"):
            return await stream(request, result)
        return web.json_response(text=result_json(result), headers=warning_headers())
    except Exception as error:
        return web.json_response(text=error_json(error), status=400 if isinstance(error, REFUSALS) else 500)


async def health(request: web.Request) -> web.Response:
    return web.Response(text="ok")


for name in BACKENDS:
    # A version that lacks one provider still serves the others. A call to that one raises again.
    with suppress(Exception):
        client(name)
logging.getLogger("any_llm").addHandler(WarningCollector(logging.WARNING))
app = web.Application(client_max_size=64 * 2**20)
app.add_routes([web.get("/health", health), *(web.post(path, handle) for path in METHODS)])
web.run_app(app, host=sys.argv[2], port=int(sys.argv[3]), access_log=None, shutdown_timeout=0.1)
