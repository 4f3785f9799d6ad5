"""Made-up signatures in the envelopes of real ones. A gateway may rightly drop one of no known shape."""

from sweep.dialects import DEFAULT_DIALECT, DIALECTS


def signature(words: str, backend: str, client: str) -> str:
    """The words, as the backend's vendor would wrap them or, if it signs nothing, the client's."""
    signers = (DIALECTS.get(backend), DIALECTS.get(client), DEFAULT_DIALECT)
    return next(each.sign for each in signers if each and each.sign)(words)
