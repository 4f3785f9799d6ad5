"""`reply`: the client's answer must mean what the backend's did."""

from collections.abc import Sequence

from sweep.families.family import Family, Stage
from sweep.families.obstacles import obstacle_to_translation
from sweep.families.reading import Assessment, assessment_of, forwarded, reply_of
from sweep.oracle.finding import Judgement
from sweep.oracle.judge import compare_replies
from sweep.store.records import Exchange, Terms


def assess_reply(exchanges: Sequence[Exchange], terms: Terms) -> Assessment:
    if finding := obstacle_to_translation(exchanges[0], terms):
        return Assessment([finding])
    return assessment_of(judge_reply(exchanges[0]), terms.owners, exchanges[0])


def judge_reply(exchange: Exchange) -> Judgement:
    client, backend = exchange.client, forwarded(exchange)
    assert backend is not None
    return compare_replies(reply_of(backend), reply_of(client), backend.dialect, client.dialect)


FAMILY = Family(name="reply", source="backend", rated=True, stage=Stage.TRANSLATIONS, assess=assess_reply)
