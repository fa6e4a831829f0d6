"""When two texts count as the same."""

import unicodedata

# Normalising a long run of marks is quadratic.
_PIECE = 256


def fingerprint(text: str) -> str:
    """`text` without its spacing, case and character widths."""
    pieces = (unicodedata.normalize("NFKC", text[start : start + _PIECE]) for start in range(0, len(text), _PIECE))
    return "".join("".join(pieces).casefold().split())
