"""Every rule by its stable name: what it demands, and the ground for that."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rule:
    sentence: str
    ground: str


_TURNS = "Each API shows the model the turns in the order given, each under its role."
_TYPES = "The request and response types of the vendor's SDK."
_LOOP = "The vendors' guides to tool use: the results of a turn's calls come next, one for each call."
_ACCUMULATOR = "The vendor's streaming reference, and the accumulator in its Python SDK."
_BACKEND = "The sources of the fact, in the backend's file."
_SCHEMA = "JSON Schema 2020-12, and the Schema type of Gemini."

RULES: dict[str, Rule] = {
    "event.present": Rule("Every text, file, call, result and thought of the source arrives.", _TURNS),
    "event.invented": Rule("The translation holds no content that the source lacks.", _TURNS),
    "event.empty": Rule(
        "No empty block or message is added.",
        "A client sends a reply's blocks back on the next turn, and Anthropic refuses an empty text block.",
    ),
    "event.author": Rule(
        "Content keeps its author, and so its authority.",
        "System and developer turns outrank user turns in every vendor's guide to roles.",
    ),
    "event.order": Rule("Events keep their order.", _TURNS),
    "event.dumped": Rule(
        "A block stays a block, and does not become text that describes it.",
        "A model sees media only in a media part, and calls and results only in their own fields.",
    ),
    "event.trait": Rule("What a block says of itself, such as its speaker or its detail, arrives.", _TYPES),
    "text.content": Rule("A text arrives character for character.", _TURNS),
    "text.whitespace": Rule(
        "Whitespace changes only where blocks are joined or a text is split.",
        "Whitespace is tokenized like any other text, and carries meaning in code.",
    ),
    "system.position": Rule(
        "A system turn in mid-conversation stays a system turn, in its place.",
        "Every dialect but Gemini has a system role within its list of messages.",
    ),
    "refusal.marked": Rule(
        "A refusal can still be told from an answer.",
        "OpenAI's refusal field, and Anthropic's refusal stop reason.",
    ),
    "reasoning.hidden": Rule(
        "Reasoning and visible text stay apart, each in its native place.",
        "Thinking blocks, reasoning items, thought parts and Ollama's thinking field.",
    ),
    "reasoning.signature": Rule(
        "A signature reaches its own vendor unchanged, on the same block, and none is made up.",
        "Anthropic, OpenAI and Google verify signed reasoning when it is sent back.",
    ),
    "media.content": Rule("A file keeps its bytes, URL or id.", _TYPES),
    "media.type": Rule("A file keeps its media type.", "RFC 2397, and the media type fields of each vendor."),
    "media.name": Rule("A document keeps its title or filename.", _TYPES),
    "media.place": Rule(
        "A file in a tool result stays in that result, and a document stays a document.",
        "A tool message in Chat holds only text; the other dialects take images there.",
    ),
    "cache.breakpoint": Rule(
        "A cache breakpoint stays on its block with its lifetime, and none is added.",
        "Anthropic and OpenAI cache, and bill, the prefix that ends at a breakpoint.",
    ),
    "call.name": Rule("A call names the same tool.", _TYPES),
    "call.arguments": Rule(
        "A call's arguments are the same JSON value, exact to big integers.",
        "RFC 8259: key order, spacing and escapes carry no meaning, and null is a value.",
    ),
    "result.link": Rule("A result answers the same call: by id, or else by name and order.", _LOOP),
    "result.error": Rule(
        "A failed result is still marked as failed, and no other is.",
        "Anthropic's is_error, and the error key of Gemini's function response.",
    ),
    "tool.present": Rule("The model is offered the same tools.", _TYPES),
    "tool.name": Rule("A tool keeps its name, unless the target cannot hold it.", _TYPES),
    "tool.description": Rule("A tool keeps its description.", "The description is part of the prompt."),
    "tool.trait": Rule("A tool keeps its settings, such as strict.", _TYPES),
    "schema.keyword": Rule("A schema keeps every keyword at every depth, and gains none.", _SCHEMA),
    "control.value": Rule("A control arrives with its value, even zero or false, and none is added.", _TYPES),
    "control.tool-choice": Rule("The model may, must or must not call the same tools.", _TYPES),
    "control.reasoning": Rule(
        "The model is asked for the same reasoning, by the same kind of control where the target has it.",
        "Effort levels in every dialect; token budgets in Anthropic, Gemini and Converse.",
    ),
    "stop.class": Rule(
        "A reply ends for the same class of reason: end, tool, length or filter.",
        "Agent loops branch on the stop reason.",
    ),
    "stop.sequence": Rule(
        "A reply names the stop sequence that matched.", "Anthropic's stop_sequence field."
    ),
    "stop.made-up": Rule("A stream that was cut is not given a finish.", _ACCUMULATOR),
    "error.relayed": Rule(
        "An error arrives as an error, with its message, and none is made up.", _ACCUMULATOR
    ),
    "usage.count": Rule(
        "Token totals, and the cache and reasoning counts within them, are the same.",
        "The usage types: Anthropic counts cached input apart, and Gemini counts thoughts apart.",
    ),
    "reply.extra": Rule("Further choices, log probabilities and other parts of a reply arrive.", _TYPES),
    "unread.verbatim": Rule(
        "Between equal dialects, a field that no reader knows arrives unchanged.",
        "Vendors add fields within an API version, and a relay has no reason to touch them.",
    ),
    "credential.leaked": Rule(
        "No API key stands in a forwarded body or in an error that a client gets.",
        "A key is a bearer credential (RFC 6750).",
    ),
    "backend.refuses": Rule(
        "What a named backend refuses is not written for it, and may be left out.", _BACKEND
    ),
    "backend.ignores": Rule("What a named backend ignores may be left out.", _BACKEND),
    "backend.needs": Rule("What a named backend needs, and the client gave, reaches it.", _BACKEND),
    "backend.unasked": Rule(
        "What a named backend sends only when asked, and the client expects, is asked for.", _BACKEND
    ),
    "backend.stand-in": Rule(
        "For a named backend, what is carried out by other means neither accuses nor clears.", _BACKEND
    ),
    "backend.disputed": Rule("A fact on which the sources disagree neither accuses nor clears.", _BACKEND),
    "contract.shape": Rule("A field that the target defines has the type that it defines.", _TYPES),
    "contract.value": Rule("A field with a fixed set of values holds one of them.", _TYPES),
    "contract.required": Rule("A field that the target requires is there.", _TYPES),
    "contract.limit": Rule("A number or a list is within the target's limits.", _TYPES),
    "contract.media": Rule("A file is given as valid base64, a URL or an id.", "RFC 4648 and RFC 2397."),
    "contract.schema": Rule("A schema is one that the target's field takes.", _SCHEMA),
    "contract.tool-name": Rule("Tool names are unique, and fit the target's alphabet and length.", _TYPES),
    "contract.call-id": Rule(
        "Call ids are unique within a turn, and fit Anthropic's alphabet there.",
        "The vendors answer 400 to a repeated or ill-formed id.",
    ),
    "contract.arguments": Rule("The arguments of a finished call are JSON.", "RFC 8259."),
    "contract.orphan-result": Rule("Every result answers one earlier call.", _LOOP),
    "contract.unanswered-call": Rule("Every call in a request has a result.", _LOOP),
    "contract.adjacency": Rule("A turn with calls is followed at once by its results.", _LOOP),
    "stream.framing": Rule(
        "Each event is a JSON object, under the event name that the SDK listens for.",
        "The event stream format of the HTML standard; JSON lines for Ollama.",
    ),
    "stream.opening": Rule("A stream opens with its opening event, once.", _ACCUMULATOR),
    "stream.index": Rule("Indices run from 0 without gaps, and sequence numbers rise.", _ACCUMULATOR),
    "stream.call-index": Rule("Each Chat call has the next index to itself.", _ACCUMULATOR),
    "stream.id": Rule(
        "A response, and each of its items, keeps one id through its stream.",
        "Clients gather chunks by their id.",
    ),
    "reply.envelope": Rule(
        "A reply, and each event, has the ids, counts and other fields that its type promises.", _TYPES
    ),
    "reply.remark": Rule("Within one dialect, the ratings and notes beside an answer arrive.", _TYPES),
    "reply.split": Rule(
        "One answer stays in one choice.", "A client that asked for one reads only the first."
    ),
    "stream.not-open": Rule("A delta goes to an open block of its own kind.", _ACCUMULATOR),
    "stream.unclosed": Rule("Every block is closed before the stream ends.", _ACCUMULATOR),
    "stream.role": Rule("The chunks of a Chat choice add up to the role assistant.", _ACCUMULATOR),
    "stream.disagreement": Rule("In Responses, deltas, done events and final output agree.", _ACCUMULATOR),
    "stream.undelivered": Rule("A client that shows the deltas sees the whole text.", _ACCUMULATOR),
    "stream.after-end": Rule("No content follows the finish or an error.", _ACCUMULATOR),
    "stream.no-ending": Rule("A stream ends with a finish or an error.", _ACCUMULATOR),
}
