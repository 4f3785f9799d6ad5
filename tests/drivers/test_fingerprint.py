import os

import pytest

from sweep.drivers.selection import select
from tests.drivers.support import ROUTES, SAMPLE

FILES = {
    "work/gateway.py": "import helper",
    "work/lib/deep/helper.py": "",
    "work/start": "#!/bin/sh\ncd ../far && exec ./binary",
    "work/own.yaml": "",
    "work/gateway.log": "",
    "work/out/run.json": "",
    "far/binary": "\x7fELF",
    "app/package.json": "{}",
    "app/dist/server.js": "",
    "app/lib/translate.js": "",
    "app/node_modules/dependency/index.js": "",
    "env/pyvenv.cfg": "",
    "env/bin/serve": "#!/bin/false",
    "env/lib/python3.12/site-packages/package/core.py": "",
    "source/editable.py": "",
    "path/module.py": "",
}


@pytest.fixture
def tree(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o644 if "." in name.rpartition("/")[2] else 0o755)
    (tmp_path / "env/lib/python3.12/site-packages/link.pth").write_text(f"{tmp_path / 'source'}\n")
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "path"))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return tmp_path


def changed_by(file, **flags):
    (before,) = select(routes=ROUTES, **flags)
    fingerprint = before.fingerprint
    file.write_text(file.read_text() + "\n# edited")
    return select(routes=ROUTES, **flags)[0].fingerprint != fingerprint


@pytest.mark.parametrize(
    ("command", "file", "noticed"),
    [
        ("interpreter gateway.py", "work/gateway.py", True),
        ("interpreter -m gateway", "work/lib/deep/helper.py", True),
        ("interpreter -m module", "path/module.py", True),
        ("../far/binary", "far/binary", True),
        ("./start", "far/binary", True),
        ("shell -c 'exec ../far/binary'", "far/binary", True),
        ("interpreter --config=own.yaml", "work/own.yaml", True),
        ("interpreter ../app/dist/server.js", "app/lib/translate.js", True),
        ("interpreter ../app/dist/server.js", "app/node_modules/dependency/index.js", True),
        ("../env/bin/serve", "env/lib/python3.12/site-packages/package/core.py", True),
        ("../env/bin/serve", "source/editable.py", True),
        ("interpreter gateway.py --log gateway.log", "work/gateway.log", False),
        ("interpreter gateway.py", "work/out/run.json", False),
        ("interpreter gateway.py", "app/lib/translate.js", False),
    ],
)
def test_a_command_changes_with_the_code_that_it_can_load(tree, command, file, noticed):
    assert changed_by(tree / file, command=command) == noticed


def test_a_program_changes_with_its_packages(tree):
    flags = {"programs": [f"{SAMPLE}={tree / 'env/bin/serve'}"], "gateways": [f"{SAMPLE}+default"]}
    assert changed_by(tree / "source/editable.py", **flags)


def test_a_fresh_checkout_of_the_same_code_is_no_change(tree):
    fingerprint = select(command="interpreter gateway.py", routes=ROUTES)[0].fingerprint
    os.utime("gateway.py", (1, 1))
    assert select(command="interpreter gateway.py", routes=ROUTES)[0].fingerprint == fingerprint
