"""Users' strings: packed end to end for kernels, and made safe to show."""

from collections.abc import Iterable


def join_packed(strings: Iterable[str]) -> bytes:
    """The strings in UTF-8, each followed by a NUL byte. None of them may hold one."""
    return "\0".join([*strings, ""]).encode(errors="surrogatepass")


def split_packed(packed: bytes) -> list[str]:
    """Undo `join_packed`."""
    return packed.decode(errors="surrogatepass").split("\0")[:-1]


def printable(text: object) -> str:
    """The text on one line, with control characters spelled out."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in str(text)
    )
