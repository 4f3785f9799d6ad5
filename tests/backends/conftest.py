import pytest

from sweep.backends.registry import use_probe_folder


@pytest.fixture(autouse=True)
def only_shipped_backends_afterwards():
    yield
    use_probe_folder(None)
