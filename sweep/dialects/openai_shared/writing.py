"""What Chat Completions and Responses spell alike."""

from sweep.conversation import Json
from sweep.dialects.writing import Object, Pending, present, require

CHOICE_MODES = {"auto": "auto", "any": "required", "none": "none"}
FORMAT_NAME = "answer"
PDF_NAME = "document.pdf"

_ERRORS = {
    401: ("invalid_request_error", "invalid_api_key"),
    429: ("requests", "rate_limit_exceeded"),
}


def error_body(status: int, message: str) -> Json:
    kind, code = _ERRORS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def effort(controls: Pending) -> Json:
    if (mode := controls.take("reasoning_mode")) is None:
        return controls.take("reasoning_effort")
    require(mode == "off", f"the reasoning mode {mode}")
    return "none"


def named_schema(output_format: Json, controls: Pending) -> Object:
    return present(name=FORMAT_NAME, schema=output_format["schema"], strict=controls.take("output_strict"))


def token_counts(usage: Pending) -> tuple[int, int, int]:
    sent, received = usage.take("input", 0), usage.take("output", 0)
    return sent, received, sent + received
