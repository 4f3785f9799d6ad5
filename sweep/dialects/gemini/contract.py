"""The shapes of generateContent payloads. As in all protobuf JSON, a key may be in camel or snake case."""

from collections.abc import Mapping

from sweep.conversation import Json, Where
from sweep.dialects.gemini import DIALECT
from sweep.dialects.gemini.places import FIELDS, GENERATION_FIELDS, TOOL_FIELDS
from sweep.dialects.shapes import (
    ANY,
    Between,
    ListOf,
    Matching,
    Notes,
    Obj,
    Shape,
    Spec,
    admit,
    anything,
    one_of,
)

HOSTED_TOOLS = (
    "retrieval computerUse fileSearch googleSearch googleMaps codeExecution enterpriseWebSearch "
    "googleSearchRetrieval parallelAiSearch urlContext mcpServers exaAiSearch"
)
HOSTED_PARTS = "executableCode codeExecutionResult toolCall toolResponse audioTranscription"
PART_SETTINGS = (
    "videoMetadata partMetadata mediaProcessing speechMetadata documentMetadata spreadsheetMetadata "
    "audioMetadata imageMetadata"
)
_FILTERED = (
    "SAFETY PROHIBITED_CONTENT RECITATION BLOCKLIST SPII IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT "
    "IMAGE_RECITATION MODEL_ARMOR"
)
_UNCLASSED = (
    "FINISH_REASON_UNSPECIFIED LANGUAGE OTHER MALFORMED_FUNCTION_CALL IMAGE_OTHER NO_IMAGE "
    "UNEXPECTED_TOOL_CALL CONTINUATION "
    "TOO_MANY_TOOL_CALLS MISSING_THOUGHT_SIGNATURE MALFORMED_RESPONSE ESCALATION PUP_LIMITED_DISABLED"
)
STOP_CLASSES = {"STOP": "end", "MAX_TOKENS": "length", **dict.fromkeys(_FILTERED.split(), "filter")}


def _message(fields: Mapping[str, Spec]) -> Obj:
    return Obj(fields, either_case=True)


def _repeated(item: Spec, *, filled: bool = False) -> ListOf:
    return ListOf(item, lone=True, filled=filled)


class _Enum(Shape):
    """The server takes an enum's name in any case."""

    def __init__(self, names: str) -> None:
        self.names = one_of(names)

    def admit(self, value: Json, at: Where, notes: Notes) -> Json:
        known = type(value) is str and value.upper() in self.names
        return value.upper() if known else admit(self.names, value, at, notes)


_RESOLUTION = _Enum(
    " ".join(f"MEDIA_RESOLUTION_{level}" for level in ("UNSPECIFIED", "LOW", "MEDIUM", "HIGH", "ULTRA_HIGH"))
)
_MEDIA = {
    "inlineData": _message({"mimeType!": str, "data!": str, "displayName": str}),
    "fileData": _message({"mimeType": str, "fileUri!": str, "displayName": str}),
    "mediaResolution": _message({"level": _RESOLUTION, "numTokens": int}),
    **anything(PART_SETTINGS),
}
_PARTIAL_ARGUMENT = _message(
    {"jsonPath": str, "stringValue": str, "numberValue": float, "boolValue": bool}
    | anything("nullValue willContinue")
)
_CALL = {"id": str, "name": str, "args": dict, "partialArgs": ListOf(_PARTIAL_ARGUMENT), "willContinue": bool}
_RESPONSE = {
    "id": str,
    "name!": str,
    "response!": dict,
    "parts": _repeated(_message(_MEDIA)),
    **anything("willContinue scheduling"),
}
_PARTS = _repeated(
    _message(
        {
            "text": str,
            "thought": bool,
            "thoughtSignature": str,
            "functionCall": _message(_CALL),
            "functionResponse": _message(_RESPONSE),
            **_MEDIA,
            **anything(HOSTED_PARTS),
        }
    )
)
_DECLARATION = _message(
    {
        "name!": Matching(DIALECT.traits.tool_name, "contract.tool-name"),
        "description": str,
        "parameters": dict,
        "response": dict,
        **anything("parametersJsonSchema responseJsonSchema behavior"),
    }
)
_CALLING = _message(
    {
        "mode": _Enum("MODE_UNSPECIFIED AUTO ANY NONE VALIDATED"),
        "allowedFunctionNames": _repeated(str),
        "streamFunctionCallArguments": bool,
    }
)
_THINKING = _message(
    {
        "includeThoughts": bool,
        "thinkingBudget": Between(int, -1),
        "thinkingLevel": _Enum("THINKING_LEVEL_UNSPECIFIED MINIMAL LOW MEDIUM HIGH XHIGH"),
    }
)
_RESPONSE_FORMAT = _message(
    {"text": _message({"mimeType": str} | anything("schema jsonSchema")), **anything("audio image video")}
)
_GENERATION = _message(
    {
        "responseMimeType": str,
        "responseSchema": dict,
        "responseJsonSchema": ANY,
        "responseFormat": _repeated(_RESPONSE_FORMAT),
        "responseModalities": _repeated(str),
        "mediaResolution": _RESOLUTION,
        "thinkingConfig": _THINKING,
        **GENERATION_FIELDS.shapes,
    }
)
REQUEST = _message(
    {
        "contents!": _repeated(_message({"role": str, "parts": _PARTS}), filled=True),
        "systemInstruction": _message({"role": str, "parts": _PARTS}),
        "tools": _repeated(
            _message({"functionDeclarations": _repeated(_DECLARATION), **anything(HOSTED_TOOLS)})
        ),
        "toolConfig": _message(
            {
                "functionCallingConfig": _CALLING,
                **TOOL_FIELDS.shapes,
            }
        ),
        "generationConfig": _GENERATION,
        **FIELDS.shapes,
        "model": str,
        "store": ANY,
    }
)

_CANDIDATE = _message(
    {
        "content": _message({"role": one_of("model"), "parts": _PARTS}),
        "finishReason": one_of(_UNCLASSED).union(STOP_CLASSES),
        "index": int,
        **anything("citationMetadata groundingMetadata logprobsResult urlContextMetadata continuationToken"),
        **anything("finishMessage tokenCount avgLogprobs safetyRatings"),
    }
)
_COUNTS = "promptTokenCount candidatesTokenCount thoughtsTokenCount cachedContentTokenCount totalTokenCount"
_BREAKDOWNS = "cacheTokensDetails candidatesTokensDetails promptTokensDetails toolUsePromptTokensDetails"
REPLY = _message(
    {
        "candidates": ListOf(_CANDIDATE),
        "promptFeedback": _message({"blockReason": str, **anything("blockReasonMessage safetyRatings")}),
        "usageMetadata": _message(
            dict.fromkeys(f"{_COUNTS} toolUsePromptTokenCount".split(), int)
            | anything(f"{_BREAKDOWNS} trafficType serviceTier")
        ),
        **anything("createTime modelVersion responseId modelStatus"),
    }
)
