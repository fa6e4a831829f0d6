"""Sizes past which a file is refused. docs/formats.md states them."""

from nerle.errors import NerleError

#: Characters in one line, record, cell or sentence.
LONGEST_RECORD = 20_000_000
#: Characters in all the spans of one text.
MOST_COVERED = 2 * LONGEST_RECORD
#: Lists and objects inside one another, in JSON.
DEEPEST_NESTING = 100
#: A compressed file may expand to this many bytes, or this many times its size if that is more.
FREE_EXPANSION, MOST_EXPANSION = 64 * 2**20, 200


def too_long(place: str) -> NerleError:
    return NerleError(f"{place}: the record is longer than the limit of {LONGEST_RECORD:,} characters. Split it up.")


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION, MOST_EXPANSION * packed):
        raise NerleError(
            f"{name} expands to more than {MOST_EXPANSION} times its size, which is the limit. "
            "If you trust it, save its contents uncompressed."
        )
