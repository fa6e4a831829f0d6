"""Lets a Chinese model or pretraining read traditional characters as the simplified ones that it knows."""

from dataclasses import replace
from pathlib import Path

from bundling import description_of
from opencc import OpenCC

from nerle.runtime.folder import NETWORK, WEIGHTS, Kind, open_folder, write_folder
from nerle.training.curve import CURVE

# A character this common in simplified text is one in its own right there: 乾 in 乾隆, 著 in 著名.
_COMMON_KEYS = 3_500


def add_traditional_characters(path: Path, kind: Kind) -> None:
    folder = open_folder(path, kind)
    vocabulary = folder.vocabulary()
    known, common = set(vocabulary.keys), set(vocabulary.keys[:_COMMON_KEYS])
    variants = {}
    for convert in (OpenCC("hk2s").convert, OpenCC("tw2s").convert):
        for character in map(chr, range(0x3400, 0xA000)):
            if (simplified := convert(character)) != character and simplified in known and character not in common:
                variants[character] = simplified
    files = {name: folder.read(name) for name in (NETWORK, WEIGHTS, CURVE) if name in folder.manifest.checksums}
    write_folder(path, description_of(folder), replace(vocabulary, variants=variants), files)
