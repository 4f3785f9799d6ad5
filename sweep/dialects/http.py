"""Older names, until their callers ask the records."""

from sweep.dialects import DIALECTS, WIRE_DIALECTS
from sweep.dialects import dialect_of_path as dialect_of_path

USUAL_PATHS = {name: dialect.endpoint.path for name, dialect in DIALECTS.items()}
DEFAULT_MODELS = {name: DIALECTS[name].default_model for name in WIRE_DIALECTS}


def request_path(template: str, model: str, stream: bool) -> str:
    return DIALECTS["gemini"].endpoint.fill_path(template, model, stream)


def key_headers(dialect: str, key: str) -> dict[str, str]:
    return DIALECTS[dialect].endpoint.key_headers(key)


def required_headers(dialect: str) -> dict[str, str]:
    return DIALECTS[dialect].endpoint.headers()


def wants_stream(dialect: str, path: str, body: object) -> bool:
    return DIALECTS[dialect].endpoint.wants_stream(path, body)


def stream_content_type(dialect: str) -> str:
    return DIALECTS[dialect].endpoint.framing.value
