import sys

import pytest

from sweep.cli.run import command as run
from sweep.drivers.interface import StartFailure
from sweep.drivers.selection import select
from sweep.errors import InputError
from sweep.manifests.loader import shipped_names
from tests.drivers.support import ROUTES, SAMPLE, edited_sample

PROGRAM = f"manifest-1={sys.executable}"


def columns(**flags):
    return [each.gateway.label for each in select(**flags)]


def test_no_selection_is_every_shipped_gateway():
    assert sorted({each.gateway.project for each in select()}) == shipped_names()


def test_a_variant_may_be_swept_only_by_name():
    [named] = columns(gateways=["litellm+hosted-vllm"])
    assert named not in columns(gateways=["litellm"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"gateways": [f"{SAMPLE}+strict@v2.5"]}, ["manifest-1+strict@2.5"]),
        ({"gateways": [f"{SAMPLE}+default", f"{SAMPLE}+default@2.0.0"]}, ["manifest-1@2.0.0"]),
        ({"gateways": [f"{SAMPLE}+default"], "programs": [PROGRAM]}, ["manifest-1@local"]),
        ({"gateways": [f"{SAMPLE}+default@2.1+abc"], "programs": [PROGRAM]}, ["manifest-1@2.1+abc"]),
        ({"images": ["switchyard=mine:1"]}, ["switchyard@local"]),
        ({"command": "prog", "routes": ROUTES, "name": "mine"}, ["mine@local"]),
        (
            {"command": "prog", "routes": ROUTES, "gateways": ["switchyard@0.2.0"]},
            ["switchyard@0.2.0", "command@local"],
        ),
        ({"attach": "http://127.0.0.1:9", "gateways": ["litellm"]}, ["litellm@local"]),
    ],
)
def test_flags_choose_columns(flags, expected):
    assert columns(**flags) == expected


@pytest.mark.parametrize(
    "flags",
    [
        {"gateways": ["litellm", "switchyard@0.2.0"]},
        {"gateways": [str(SAMPLE)], "programs": [PROGRAM]},
        {"gateways": [f"{SAMPLE}@2.1"], "images": ["manifest-1=mine:1"]},
        {"command": "prog {port}", "name": "mine"},
        {"attach": "http://127.0.0.1:9", "mock_port": 9001, "gateways": ["litellm+hosted-vllm"]},
    ],
)
def test_a_selector_chooses_its_column_and_no_other(flags):
    for deployment in select(routes=ROUTES, **flags):
        parsed = run.make_context("run", list(deployment.gateway.selector)).params
        choosing = ("gateways", "command", "attach", "name", "images", "programs", "mock_port")
        [again] = select(routes=ROUTES, **{name: parsed[name] for name in choosing})
        assert (again.gateway, again.identity) == (deployment.gateway, deployment.identity)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"gateways": ["litelm"]}, "did you mean 'litellm'"),
        ({"gateways": [""]}, "no gateway or folder"),
        ({"gateways": [f"{SAMPLE}+strikt"]}, "did you mean 'strict'"),
        ({"gateways": ["litellm@"]}, "no version after the @"),
        ({"gateways": ["litellm@1 2"]}, "not a version"),
        ({"gateways": [f"{SAMPLE}@latest"]}, "no PyPI, npm or conda package"),
        ({"driver": "proces"}, "did you mean 'process'"),
        ({"command": "prog"}, "needs the routes"),
        ({"command": " ", "routes": ROUTES}, "is empty"),
        ({"command": "prog 'open", "routes": ROUTES}, "no closing quotation"),
        ({"command": "prog {prot}", "routes": ROUTES}, "did you mean {port}"),
        ({"command": "prog", "routes": ROUTES, "name": "a b"}, "not a name"),
        ({"name": "mine"}, "--name names"),
        ({"mock_port": 9000}, "goes with --attach"),
        ({"attach": "localhost:4000", "routes": ROUTES}, "not a URL"),
        ({"attach": "http://me:secret@127.0.0.1", "routes": ROUTES}, "may hold no key"),
        ({"attach": "http://127.0.0.1:9", "command": "prog"}, "leave out --command"),
        ({"attach": "http://127.0.0.1:9", "gateways": [str(SAMPLE)]}, "SWEEP_ATTACH_KEY"),
        ({"programs": ["litellm"]}, "not NAME=PATH"),
        ({"programs": ["litellm=./absent"]}, "not an executable file"),
        ({"images": ["litellm=a b"]}, "not an image"),
        ({"images": ["litellm=a"], "driver": "process"}, "needs Docker"),
        ({"images": ["litellm=a"], "programs": ["litellm=sh"]}, "both --image and --program"),
    ],
)
def test_a_bad_flag_gets_one_message(flags, message):
    with pytest.raises(InputError, match=message):
        select(**flags)


def test_two_folders_cannot_share_a_column(tmp_path):
    other = edited_sample(tmp_path, ("memory_mb = 200", "memory_mb = 300"), name="manifest-1")
    with pytest.raises(InputError, match="two different gateways"):
        select(gateways=[str(SAMPLE), other])


@pytest.mark.parametrize(
    ("replacements", "driver", "stage", "reason"),
    [
        ([], "auto", "pull", "cannot pull example/stand-in:v2.0.0: no Docker engine answers"),
        ([], "process", "pull", "only as an image"),
        ([("port = 8123", 'unavailable = "it was withdrawn"')], "auto", "install", "it was withdrawn"),
    ],
)
def test_an_absent_gateway_says_why(tmp_path, replacements, driver, stage, reason):
    deployment = select(gateways=[edited_sample(tmp_path, *replacements)], driver=driver)[0]
    with pytest.raises(StartFailure, match=reason) as caught:
        deployment.install()
    assert caught.value.stage == stage


@pytest.mark.parametrize("flags", [{"model": "qwen3"}, {"attach": "http://127.0.0.1:9"}])
def test_a_shipped_fallback_is_set_up_only_with_our_own_config_and_models(flags):
    [usual], [other] = select(gateways=["switchyard"]), select(gateways=["switchyard"], **flags)
    assert any(route.fallback for route in usual.gateway.routes)
    assert not any(route.fallback for route in other.gateway.routes)


def test_an_attached_shipped_gateway_needs_one_port():
    [attached] = select(gateways=["switchyard"], attach="http://127.0.0.1:9", mock_port=65535)
    assert [attached.mock_address(name).port for name in ("backend", "fallback")] == [65535, 0]
