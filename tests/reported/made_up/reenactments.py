from tests.reported.corpus import shown_by
from tests.reported.hooks import answered, failure, front, objects


@shown_by(gains="GOOD DAY", loses="Good day")
@answered
def shouts(reply, call):
    for block in objects(reply.get("content"), type="text"):
        block["text"] = block["text"].upper()


@shown_by({"system": "zugzwang"}, gains="client got 400", loses="backend got")
@front
def minds_one_word(call, request, send):
    return failure(call, 400, "not that word") if b"zugzwang" in request.body else send(request)
