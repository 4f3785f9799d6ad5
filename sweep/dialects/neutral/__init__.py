"""The neutral form as JSON: the client side of a library that has no wire ingress."""

from typing import TYPE_CHECKING

from sweep.dialects.places import Places
from sweep.dialects.record import Dialect, Endpoint, Reader
from sweep.dialects.traits import Traits

if TYPE_CHECKING:
    from sweep.dialects.writing import Writer


def _reader() -> Reader:
    from sweep.dialects.neutral.reader import read_reply, read_request, read_stream

    return Reader(read_request, read_reply, read_stream)


def _writer() -> "Writer":
    from sweep.dialects.neutral.writer import NeutralWriter

    return NeutralWriter()


DIALECT = Dialect(
    name="neutral",
    title="Library",
    vendor="",
    is_wire=False,
    endpoint=Endpoint("/neutral", r"/neutral$"),
    places=Places(),
    traits=Traits(),
    load_reader=_reader,
    load_writer=_writer,
)
