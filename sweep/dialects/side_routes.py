"""The other routes that gateways call on a vendor: model listings and token counts."""

from collections.abc import Mapping, Sequence

from sweep.conversation import Json
from sweep.dialects import DIALECTS
from sweep.dialects.record import ModelListing


def side_answer(path: str, headers: Mapping[str, str], models: Sequence[str]) -> Json:
    """The vendor's answer, or None for a route that no vendor has."""
    bare = path.partition("?")[0].rstrip("/")
    for dialect in DIALECTS.values():
        for ending, answer in dialect.side_routes.items():
            if bare.endswith(ending):
                return answer(models)
    listing = _listing(path, headers)
    if bare.endswith("/models"):
        return listing.page(models)
    _, found, model = bare.rpartition("/models/")
    return listing.describe(model) if found and ":" not in model else None


def _listing(path: str, headers: Mapping[str, str]) -> ModelListing:
    listings = [each.model_listing for each in reversed(DIALECTS.values()) if each.model_listing]
    claimed = [each for each in listings if each.is_meant and each.is_meant(path, headers)]
    return (claimed or [each for each in listings if not each.is_meant])[0]
