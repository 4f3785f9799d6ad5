"""What the envelopes of made-up signatures are built from."""


def padded(words: str, size: int) -> bytes:
    """A signature grows with what it signs."""
    return words.encode().ljust(size, b".")


def protobuf_field(number: int, content: bytes) -> bytes:
    length, rest = bytearray(), len(content)
    while rest >= 0x80:
        length.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([number << 3 | 2, *length, rest]) + content
