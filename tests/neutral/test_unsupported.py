from fnmatch import filter as matching

import pytest

from sweep.drivers.selection import select
from sweep.families import FEATURE_FAMILIES, load_catalog


@pytest.mark.parametrize("name", ["ai-sdk-5", "ai-sdk-7"])
def test_every_unsupported_pattern_names_a_feature(name):
    """A feature that was renamed would be sent again, and could read as the library's loss."""
    routes = select(gateways=[name], driver="process")[0].gateway.routes
    features = {
        f"{family}:{feature}"
        for route in routes
        for family in FEATURE_FAMILIES
        for feature in load_catalog().space(family, route.client, route.backend).features
    }
    patterns = {pattern for route in routes for pattern in route.unsupported}
    # The whole family is ruled out, whichever of its probes a library could be given.
    assert {pattern for pattern in patterns if not matching(features, pattern)} <= {"malformed:*"}
    assert "request:cache_control.*" in patterns
