"""The ways in which the mock fails. `Script` lists them."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus

from sweep.conversation import Failure, Json, Reply, Setting
from sweep.dialects import DIALECTS
from sweep.dialects.writing import DONE, Inexpressible, event_frame, without
from sweep.plan.probe import FAULT_MESSAGE, KEY_QUOTE, LAST_WORD, TOKEN, Script
from sweep.rig.answers import Answer, Question, good_answer, json_answer, scripted_answer

_MESSAGE = f'{FAULT_MESSAGE} See "größe",\nor C:\\logs.'
"""Real messages quote and break lines, which JSON that is built by hand does not survive."""
_PAGE = "<html>\r\n<head><title>{0}</title></head>\r\n<body><h1>{0}</h1></body>\r\n</html>\r\n"
_WAIT = (b"",) * 20
"""A pause follows each write, so these leave a busy gateway the time to read what came before."""


def play(script: Script, question: Question) -> Answer:
    """Raises `Inexpressible` where the script cannot be said in the question's dialect."""
    answer = _fault(script, question) or scripted_answer(script, question)
    headers = dict(script.headers)
    if not script.fault and answer.stream == headers.get("content-type", "").startswith("application/json"):
        headers.pop("content-type", None)  # the gateway asked for the other framing than its client did
    return replace(answer, headers=answer.headers | headers) if headers else answer


def _fault(script: Script, question: Question) -> Answer | None:
    match script.fault:
        case "status":
            return _error(question, script.status, script.message or _MESSAGE)
        case "overflow" | "quota" | "coded":
            return _coded_error(script, question)
        case "overflow-event":
            return _overflow_event(script, question)
        case "quote-key":
            return _quoting_key(script, question)
        case "echo-key":
            good = scripted_answer(script, question)
            return replace(good, headers=good.headers | {"x-debug-api-key": question.key})
        case "redirect" if question.redirect_to:
            return Answer(307, [b""], {"location": question.redirect_to})
        case "error-event" | "early-error" | "first-error" | "cut" | "abort" | "broken-json":
            return _broken_stream(script, question) if question.stream else _broken_reply(script, question)
        case "cut-short" | "garbled-event" | "no-events" | "early-abort" if question.stream:
            return _with_less_content(script, question)
        case "failed-response":
            return _failed_response(script, question)
        case "reset" | "hang-up" | "unreachable":
            return Answer(0, [b""], {}, ending="reset" if script.fault == "reset" else "close")
        case "other-framing":
            return scripted_answer(script, replace(question, stream=not question.stream, as_array=False))
        case "own-id":
            return _with_own_id(script, question)
        case "refuse-invalid" if why := _contract_breach(question):
            return _error(question, 400, why)
    return _odd_ending(script, question) or _foreign_error(script)


def _odd_ending(script: Script, question: Question) -> Answer | None:
    """Each is one dialect's. A gateway that calls in another form or dialect meets a usual failure."""
    if script.fault not in _ODD_ENDINGS:
        return None
    is_stream, ending = _ODD_ENDINGS[script.fault]
    if script.fault not in DIALECTS[question.dialect].errors.odd_endings or question.stream != is_stream:
        return _error(question, 500 if script.status == 200 else script.status, _MESSAGE)
    if question.as_array:  # it has no events, and the error is its last element
        return _broken_stream(replace(script, fault="error-event"), question)
    return ending(script, question)


def _error(question: Question, status: int, message: str) -> Answer:
    body = DIALECTS[question.dialect].writer.error(500 if status == 200 else status, message)
    return json_answer(status, body, DIALECTS[question.dialect].errors.headers(status))


def _quoting_key(script: Script, question: Question) -> Answer:
    """A refusal of the key is in the vendor's own words, if it has any that quote one."""
    words = DIALECTS[question.dialect].errors.suspended_key
    if words and script.status == HTTPStatus.UNAUTHORIZED:
        return _error(question, 403, words.format(key=question.key))
    return _error(question, script.status, f"{KEY_QUOTE}: {question.key}")


def _coded_error(script: Script, question: Question) -> Answer:
    dialect = DIALECTS[question.dialect]
    body = dialect.writer.error(
        script.status, dialect.errors.overflow if script.fault == "overflow" else FAULT_MESSAGE
    )
    if code := dialect.errors.codes.get(script.fault or ""):
        body["error"]["code"] = code
    elif script.fault == "coded" and "param" in body.get("error", ()):
        body["error"] |= {"code": "invalid_value", "param": "temperature"}
    return json_answer(script.status, body, dialect.errors.headers(script.status))


def _foreign_error(script: Script) -> Answer | None:
    """As proxies and compatible servers write them, whatever the dialect."""
    status = script.status
    numbered = {"error": {"code": status, "message": FAULT_MESSAGE}}
    bodies: dict[str | None, Json] = {
        "flat-error": {"code": "Request failed", "error": FAULT_MESSAGE},
        "bare-error": {
            "object": "error",
            "message": FAULT_MESSAGE,
            "type": "BadRequestError",
            "code": status,
        },
        "detail-error": {"detail": FAULT_MESSAGE},
        "numbered-error": numbered,
        "listed-error": [numbered],
    }
    match script.fault:
        case "html":
            phrase = next((each.phrase for each in HTTPStatus if each == status), "Error")
            return Answer(
                status, [_PAGE.format(f"{status} {phrase}").encode()], {"content-type": "text/html"}
            )
        case "text":
            return Answer(status, [FAULT_MESSAGE.encode()], {"content-type": "text/plain"})
        case "empty":
            return Answer(status, [b""], {})
    return json_answer(status, bodies[script.fault]) if script.fault in bodies else None


def _broken_reply(script: Script, question: Question) -> Answer:
    if script.fault in ("error-event", "early-error", "first-error"):
        return _error(question, 500, FAULT_MESSAGE)
    whole = good_answer(script, replace(script.reply, stop=Setting("end"), error=None), question).writes[0]
    return Answer(200, [whole[: len(whole) // 2]], ending="close" if script.fault == "abort" else "")


def _broken_stream(script: Script, question: Question) -> Answer:
    if script.fault in ("early-error", "first-error"):
        answer = good_answer(script, Reply(usage=script.reply.usage, error=Failure(_MESSAGE)), question)
        if script.fault == "early-error" or question.as_array:
            return answer
        events = answer.events()
        return replace(answer, writes=[next(each for each in events if FAULT_MESSAGE.encode() in each)])
    error = Failure(_MESSAGE) if script.fault == "error-event" else None
    answer = good_answer(script, replace(script.reply, stop=None, error=error), question)
    if script.fault != "broken-json":
        return replace(answer, ending="close") if script.fault == "abort" else answer
    stream = b"".join(answer.writes)
    content = stream.rstrip()
    return replace(answer, writes=[content[:-8] + stream[len(content) :]])


def _with_less_content(script: Script, question: Question) -> Answer:
    if script.fault in ("cut-short", "garbled-event"):
        return _without_last_piece(script, question)
    headers_alone = replace(scripted_answer(script, question), writes=[b""])
    return replace(headers_alone, ending="close") if script.fault == "early-abort" else headers_alone


def _without_last_piece(script: Script, question: Question) -> Answer:
    """The last piece is the first event that holds `LAST_WORD`. Closing events may repeat it."""
    answer = good_answer(script, replace(script.reply, stop=Setting("end")), question)
    events = answer.events()
    if (last := next((n for n, each in enumerate(events) if LAST_WORD.encode() in each), None)) is None:
        raise Inexpressible(f"this fault needs an answer that holds the word {LAST_WORD}")
    garbled = events[last].partition(LAST_WORD.encode())[0] + events[last][len(events[last].rstrip()) :]
    rest = [garbled, *events[last + 1 :]] if script.fault == "garbled-event" else []
    return replace(answer, writes=[b"".join([*events[:last], *rest])])


def _failed_response(script: Script, question: Question) -> Answer:
    """Of a dialect that tells of a failure twice, only the closing event, or the response in it."""
    answer = _broken_stream(replace(script, fault="error-event"), replace(question, stream=True))
    *events, last = answer.events()
    if question.stream:
        return replace(answer, writes=[b"".join(e for e in events if FAULT_MESSAGE.encode() not in e) + last])
    closing = json.loads(last[last.index(b"{") :])
    return json_answer(200, closing.get("response", closing))


def _error_chunk(script: Script, question: Question) -> Answer:
    """As routers and local servers end a Chat stream that fails."""
    answer = _broken_stream(replace(script, fault="cut"), question)
    is_bare = script.fault == "bare-error-chunk"
    choice = {"index": 0, "delta": {"content": ""}, "finish_reason": "error"}
    chunk = {
        "object": "chat.completion.chunk",
        "choices": [] if is_bare else [choice],
        "error": {"code": 502, "message": _MESSAGE},
    }
    last = answer.events()[-1]
    ending = f"data: {json.dumps(json.loads(last[last.index(b'{') :]) | chunk)}\n\ndata: [DONE]\n\n"
    return replace(answer, writes=[b"".join([] if is_bare else answer.writes) + ending.encode()])


def _error_then_done(script: Script, question: Question) -> Answer:
    answer = _broken_stream(replace(script, fault="error-event"), question)
    return replace(answer, writes=[b"".join(answer.writes) + DONE])


def _unframed_error(script: Script, question: Question) -> Answer:
    """Google's Node SDK sees the error only if it reads it by itself, so a wait comes before it."""
    answer = _broken_stream(replace(script, fault="cut"), question)
    error = json.dumps(DIALECTS[question.dialect].writer.error(503, _MESSAGE), indent=2)
    return replace(answer, writes=[b"".join(answer.writes), *_WAIT, f"{error}\n".encode()])


def _nested_error(script: Script, question: Question) -> Answer:
    answer = _broken_stream(replace(script, fault="error-event"), question)
    *events, error, _ = answer.events()
    nested = without(json.loads(error[error.index(b"{") :]), "code", "message", "param")
    return replace(answer, writes=[b"".join(events) + event_frame(nested)])


def _framed_error(script: Script, question: Question) -> Answer:
    error = DIALECTS[question.dialect].writer.error(script.status, _MESSAGE)
    return Answer(script.status, [event_frame(error)], {"content-type": "text/event-stream"})


def _without_finish(script: Script, question: Question) -> Answer:
    answer = good_answer(script, replace(script.reply, stop=Setting("end")), question)
    return replace(answer, writes=[b"".join(e for e in answer.events() if b'"finish_reason":"' not in e)])


def _without_choices(script: Script, question: Question) -> Answer:
    whole = DIALECTS[question.dialect].writer.reply(script.reply, question.model)
    return json_answer(200, whole | {"choices": []})


_ODD_ENDINGS: dict[str | None, tuple[bool, Callable[[Script, Question], Answer]]] = {
    "error-chunk": (True, _error_chunk),
    "bare-error-chunk": (True, _error_chunk),
    "error-then-done": (True, _error_then_done),
    "unframed-error": (True, _unframed_error),
    "nested-error": (True, _nested_error),
    "framed-error": (True, _framed_error),
    "no-finish": (True, _without_finish),
    "no-choices": (False, _without_choices),
}
"""By fault: whether it is a stream's, and how it is played."""


def _overflow_event(script: Script, question: Question) -> Answer:
    """Only OpenAI's two dialects have it. Elsewhere, and for a plain call, it is the usual 400."""
    errors = DIALECTS[question.dialect].errors
    if not (question.stream and (code := errors.codes.get("overflow"))):
        return _coded_error(replace(script, fault="overflow", status=400), question)
    answer = good_answer(script, Reply(error=Failure(errors.overflow)), question)
    stream = b"".join(answer.writes)
    if b"response.failed" not in stream:
        error = {"object": "error", "message": errors.overflow, "type": "BadRequestError", "code": 400}
        return replace(answer, writes=[f"data: {json.dumps({'error': error})}\n\ndata: [DONE]\n\n".encode()])
    for key, word in (("code", code), ("type", "invalid_request_error")):
        stream = re.sub(f'("{key}": ?)"server_error"'.encode(), rf'\1"{word}"'.encode(), stream)
    return replace(answer, writes=[stream])


def _with_own_id(script: Script, question: Question) -> Answer:
    """A gateway may store answers by their ids, and every other answer has the same one."""
    answer = scripted_answer(script, question)
    usual = DIALECTS[question.dialect].writer.reply(script.reply, question.model)
    for name in (usual.get(key) for key in ("id", "responseId")):
        if name:
            old, new = json.dumps(name).encode(), json.dumps(name + TOKEN).encode()
            answer = replace(answer, writes=[write.replace(old, new) for write in answer.writes])
    return answer


def _contract_breach(question: Question) -> str:
    if not isinstance(question.body, dict):
        return "The request body is not a JSON object."
    violations = DIALECTS[question.dialect].reader.request(question.body).violations
    return violations[0].message if violations else ""
