"""Gemini's own Schema type, read as the JSON Schema that it means."""

from sweep.conversation import Json, Where
from sweep.dialects.reading import SCHEMA_LISTS, SCHEMA_MAPS, SCHEMA_VALUES, TYPE_NAMES
from sweep.dialects.shapes import Notes, one_of, snake_case

_COUNTS = one_of("maxItems maxLength maxProperties minItems minLength minProperties")
_KEYWORDS = _COUNTS | one_of(
    "additionalProperties anyOf default defs description enum example format items maximum minimum "
    "nullable pattern properties propertyOrdering ref required title type"
)
_SPELLINGS = {snake_case(keyword): keyword for keyword in _KEYWORDS} | {"ref": "$ref", "defs": "$defs"}


def read_schema(schema: Json, at: Where, notes: Notes, *, own_type: bool) -> Json:
    """`own_type` is for the fields that take a Schema. The others take JSON Schema, in any case."""
    problems: list[tuple[str, Json]] = []
    root = [schema]
    pending: list[tuple[Json, Json]] = [(root, 0)]
    for holder, key in pending:
        if own_type and type(holder[key]) is bool:
            problems.append(("holds true or false where Gemini's Schema type takes an object", holder[key]))
        if type(holder[key]) is not dict:
            continue
        node = holder[key] = _own_node(holder[key], problems) if own_type else dict(holder[key])
        for keyword, value in node.items():
            if keyword == "type" and type(value) is str:
                node[keyword] = value.lower()
            elif keyword in SCHEMA_MAPS and type(value) is dict:
                node[keyword] = members = dict(value)
                pending += [(members, name) for name in members]
            elif keyword in SCHEMA_LISTS and type(value) is list:
                node[keyword] = options = list(value)
                pending += [(options, index) for index in range(len(options))]
            elif keyword in SCHEMA_VALUES and not (keyword == "additionalProperties" and type(value) is bool):
                pending.append((node, keyword))
    if problems:
        notes.breach("contract.schema", problems[0][0], at, problems[0][1])
    return root[0]


def _own_node(node: dict[str, Json], problems: list[tuple[str, Json]]) -> dict[str, Json]:
    plain = {}
    for spelled, value in node.items():
        keyword = _SPELLINGS.get(spelled, spelled)
        if spelled not in _KEYWORDS and spelled not in _SPELLINGS:
            problems.append(("holds a keyword that Gemini's Schema type lacks", spelled))
        elif value is None and keyword != "default":
            continue
        elif keyword == "type" and not (
            type(value) is str and value.lower() in (*TYPE_NAMES, "type_unspecified")
        ):
            problems.append(("holds a type that is not one of Gemini's type names", value))
        elif keyword == "enum" and not (type(value) is list and all(type(item) is str for item in value)):
            problems.append(("holds an enum that is not a list of strings", value))
        elif keyword in _COUNTS and type(value) is str and value.isdecimal() and len(value) < 20:
            value = int(value)
        elif keyword == "$ref" and type(value) is str:
            value = value.replace("#/defs/", "#/$defs/")
        plain[keyword] = value
    return plain
