"""What the envelopes of made-up signatures are built from."""


def padded(words: str, size: int) -> bytes:
    return words.encode()[:size].ljust(size, b".")


def protobuf_field(number: int, content: bytes) -> bytes:
    """For fewer than 256 bytes."""
    length = bytes([len(content)]) + (b"\x01" if len(content) >= 0x80 else b"")
    return bytes([number << 3 | 2]) + length + content
