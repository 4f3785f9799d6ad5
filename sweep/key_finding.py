"""Keys in free text, by their shape or by the setting that names them. Time is linear in the text."""

import re
from collections.abc import Iterator

# Most prefixes are those of gitleaks' rules (github.com/gitleaks/gitleaks, MIT). Its patterns are for RE2 and
# fix each length, which vendors change. The rest are of model vendors that it lacks.
_PREFIXES = (
    r"sk-|csk-|AIza|ABSK|bedrock-api-key-|ya29\.|GOCSPX-|gsk_|xai-|hf_|api_org_|pplx-|r8_|nvapi-|fw_|tvly-"
    r"|lsv2_|gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent|ft|imt)-|gl(?:c|sa)_|xox[abeoprs]-"
    r"|xapp-|[sr]k_(?:live|test|prod)_|whsec_|npm_|pypi-AgE|rubygems_|dckr_pat_|dapi|do[opr]_v1_|dp\.pt\."
    r"|SG\.|xkeysib-|hv[sb]\.|lin_api_|ntn_|shp(?:at|ca|pa|ss)_|AGE-SECRET-KEY-|sntry[su]_|ops_eyJ|AKCp"
    r"|pscale_|PMAK-|pnu_|pul-|HRKU-|fo1_|sgp_|sq0atp-|LTAI|dt0c01\.|sha256~"
)
_SHAPE = re.compile(
    r"(?:(?<![A-Za-z0-9+_-])|(?<=\\[nrt]))"  # not inside base64, but after an escaped line break
    r"(?:(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"
    rf"|(?:{_PREFIXES})((?<=ABSK)[\w+/=]{{16,}}|[\w-]{{16,}}+(?:\.[\w-]{{16,}}+)*))",
    re.ASCII,
)
_BASE64_AROUND = re.compile(r"[A-Za-z0-9+/]{40}/")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN[ A-Z0-9]{0,40} PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[^\"']){0,16000})"
)
_PRIVATE_LINE = re.compile(r"(?:\\+[nrt]|\s)([A-Za-z0-9+/=]{16,})(?=[\\\s]|$)")

_QUOTE = r"""\\*+["'`]"""
_GAP = r"(?:\s|\\+[nrt]){1,40}+"
_SETTING = re.compile(
    r"(?:key|token|secret|passw(?:or)?d|passphrase|pwd|pass|credential|authorization|auth)(?:s|_?\d\d?)?+"
    rf"(?![a-z0-9_])(?=(?P<link>(?:{_QUOTE})?+\]?+(?:"
    rf",?+{_GAP}(?:{_QUOTE})?value(?:{_QUOTE})?[:=] ?"  # a name and a value, side by side
    rf"|:{_GAP}- "  # a YAML list
    r"|: ?[\w\[\]&| ]{1,24}= ?"  # a type
    r"|[ \t]*+(?::=|=>|:-|\|\||\?\?|[=:,(>])[ \t]*+\[?"
    r"|(?: is:?)?[ \t]++"
    rf"))(?P<quote>{_QUOTE})?+(?:(?:bearer|basic|token) )?+"
    r"(?P<value>(?(quote)[^\s\"'`\\]|[^\s\"'`\\,;<>(){}\[\]]){6,4096}+)(?P<next>.?))",
    re.ASCII | re.IGNORECASE,
)
_NAME = re.compile(r"[\w.-]*", re.ASCII)
_TELLING = re.compile(
    r"(api|secret|access|master|private|auth|admin|license|subscription|account|salt|signing|encryption)"
    r"[-_.]?key|(api|auth|access|refresh|session|bearer|bot)[-_.]?token|secret|passw|passphrase|authorization",
    re.IGNORECASE,
)
_PASSWORD = re.compile(r"(passw(or)?d|passphrase|_pass|_pwd)$", re.IGNORECASE)
_HARMLESS = re.compile(
    r"(idempotency|cache|websocket|public|pub|primary|foreign|sort|partition|object|host)[-_.]?keys?$"
    r"|(page|next|continuation|pagination|sync)[-_]?token$|(by|com|sur)pass$|(mon|hot|tur)keys?$",
    re.IGNORECASE,
)
_NO_VALUE = re.compile(
    r"^(?:[$%<{\[(*#~=:-]|\.{0,2}/[a-z._]+/|\w+://|os\.environ|env[:.])|\.\.\.|\*\*\*|xxxx|\{\w*\}|\$\{"
    r"|example|your[-_]|placeholder|changeme|redacted|scrubbed|\.(?:pem|key|json|txt|crt)$",
    re.IGNORECASE,
)
_SCHEME_OR_USER = re.compile(
    r"""(?:[Bb]earer\s+|(?:-u|--user) ["']?[\w.@-]{1,64}:)([\w.~+/=-]{8,})""", re.ASCII
)
_URL_PASSWORD = re.compile(r"://[^/?#@:\s\"'\\]{0,128}:([^/?#\s\"'\\]{6,256})@")
_ENOUGH_TO_JUDGE = 128
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_CODE = re.compile(r"[A-Za-z_]+\d{0,3}(?:[._]+[A-Za-z]+\d{0,3})*_*")


def shaped_keys(text: str) -> Iterator[str]:
    for match in _SHAPE.finditer(text):
        is_in_media = match.start() > 40 and _BASE64_AROUND.match(text, match.start() - 41, match.start())
        tail = match[1]
        if not is_in_media and (tail is None or _is_random(tail) or _is_short_key(match[0])):
            yield match[0]
    for block in _PRIVATE_KEY.findall(text):
        yield from _PRIVATE_LINE.findall(block)


def named_keys(text: str) -> Iterator[str]:
    """Values of settings, as shells, programs and config files write them."""
    for match in _SETTING.finditer(text):
        backwards = _NAME.match(text[max(0, match.end() - 64) : match.end()][::-1])
        name = backwards[0][::-1] if backwards else ""
        value = (
            match["value"]
            if match["quote"]
            else re.split(r"&(?=\w+=)", match["value"], maxsplit=1)[0].rstrip(".:?")
        )
        opening = value[:_ENOUGH_TO_JUDGE]
        if not _HARMLESS.search(name) and not _NO_VALUE.search(opening) and _is_key(name, opening, match):
            yield value
    yield from (value for value in _SCHEME_OR_USER.findall(text) if _is_odd(value))
    yield from (value for value in _URL_PASSWORD.findall(text) if not _NO_VALUE.search(value))


def _is_key(name: str, value: str, match: re.Match[str]) -> bool:
    """The less a name and its syntax tell, the more the value must look like a key."""
    link, is_quoted = match["link"].strip("\\\"'`] \t"), bool(match["quote"])
    if not value.isascii() or (match["next"] in ("(", "[") and not is_quoted):
        return False
    if link == "," and not is_quoted:
        return False
    is_flag, is_variable = name.startswith("--"), name.isupper() and "_" in name
    is_assigned = is_flag or link not in ("", "is", ",", "(", ">")
    is_telling = bool(_TELLING.search(name) or _PASSWORD.search(name))
    if is_assigned and is_variable and _PASSWORD.search(name) and match["link"] == "=":
        return "_" not in value or _is_odd(value)
    if is_assigned and (is_telling or (is_variable and match["link"] == "=")):
        is_phrase = is_quoted and match["next"] == " "
        return (
            not is_phrase
            and _is_odd(value)
            and (is_quoted or _is_random(value) or not _CODE.fullmatch(value))
        )
    is_named = is_telling or is_variable or is_assigned or link == "is"
    return (
        is_named and len(value) >= (16 if is_telling or is_variable or is_flag else 24) and _is_random(value)
    )


def _is_random(value: str) -> bool:
    """Words, however they are joined, fall into long pieces. Random characters fall into short ones."""
    pieces = _PIECES.findall(value)
    if len(pieces) < 5 or value.replace("-", "").replace(".", "").isdigit():
        return False
    if re.fullmatch(r"[\da-fA-F-]{16,}", value):
        return True
    joints = len(pieces) - len(re.findall(r"[A-Za-z\d]+", value))
    return joints * (6 if re.search(r"\d", value) else 4.5) >= len(value) or (
        joints >= 2 and bool(re.search(r"[A-Z\d]{24}", value))
    )


def _is_odd(value: str) -> bool:
    has_letter_and_digit = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    return not _NO_VALUE.search(value) and bool(has_letter_and_digit or _is_random(value))


def _is_short_key(value: str) -> bool:
    """People choose their own keys for a gateway, and open them as OpenAI does."""
    return value.startswith("sk-") and bool(re.search(r"[\dA-Z]", value)) and not _NO_VALUE.search(value)
