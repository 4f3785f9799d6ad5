"""`profile`: requests shaped as each coding agent sends them, judged as a recording is."""

from sweep.families.family import Family, Stage
from sweep.families.recorded import assess_whole_request

FAMILY = Family(
    name="profile",
    stage=Stage.WHOLE_REQUESTS,
    samples=lambda traffic, route: traffic.profiles,
    assess=assess_whole_request,
)
