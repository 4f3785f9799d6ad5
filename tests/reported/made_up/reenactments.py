from tests.reported.corpus import shown_by
from tests.reported.hooks import answered, failure, front, objects
from tests.reported.samples import chat_reply

CALL = {"id": "call_1", "type": "function", "function": {"name": "look", "arguments": "{}"}}


@shown_by({}, chat_reply(tool_calls=[CALL]), gains="LOOK", loses="look")
@answered
def shouts(reply, call):
    for block in objects(reply.get("content"), type="tool_use"):
        block["name"] = block["name"].upper()


@shown_by({"system": "zugzwang"}, gains="client got 400", loses="backend got")
@front
def minds_one_word(call, request, send):
    return failure(call, 400, "not that word") if b"zugzwang" in request.body else send(request)
