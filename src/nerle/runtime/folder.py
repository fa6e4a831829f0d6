"""Model and pretraining folders: a manifest, and the inert files that it vouches for."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from nerle.arrays import Floats
from nerle.atomic import write_whole
from nerle.document.tags import Scheme
from nerle.errors import NerleError
from nerle.runtime.weights import unpack_weights
from nerle.text.phrases import Phrases
from nerle.text.tokens import PIPELINE_VERSION
from nerle.text.vocabulary import Vocabulary, pack, unpack

FORMAT_VERSION = 1

MANIFEST = "nerle.json"
NETWORK = "network.onnx"
WEIGHTS = "weights.safetensors"
#: Inside the output folder of a run that has not ended.
UNFINISHED = ".unfinished"
#: A whole result, while its files are being moved into place.
FINISHED = f"{UNFINISHED}/finished"
#: Where a model folder keeps the pretraining that `train --raw` made for it.
INNER_FOLDER = "pretrained"
_VOCABULARY = "vocabulary.json"
_BIGRAMS = "bigrams.safetensors"
_LISTS = ("fold_case", "keys", "affixes", "characters", "variants")
_PHRASE_SETS = ("phrases", "names")

Kind = Literal["model", "pretraining"]
_BUNDLED = Path(__file__).parent.parent / "bundled"
_RESTORE = "Copy the folder again from its source, or train it again."


class Description(BaseModel):
    """What a folder holds."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Kind
    labels: list[str] = []
    scheme: Scheme = "BIOES"
    #: Every setting that it was made with; only training reads these.
    recipe: dict[str, JsonValue]
    #: Measurements made while training.
    results: dict[str, JsonValue] = {}


class Manifest(Description):
    format_version: int
    pipeline_version: int
    #: SHA-256 of each file, and under the manifest's own name, of its kind, labels and settings.
    checksums: dict[str, str]


@dataclass(frozen=True)
class Folder:
    path: Path
    manifest: Manifest

    @property
    def stored_bytes(self) -> int:
        """Of the files that tagging needs."""
        return sum((self.path / name).stat().st_size for name in self.manifest.checksums if not name.endswith(".png"))

    def read(self, name: str) -> bytes:
        file = self.path / name
        if not file.is_file():
            raise NerleError(f"{file} is missing, so the {self.manifest.kind} is incomplete. {_RESTORE}")
        content = file.read_bytes()
        if _checksum(content) != self.manifest.checksums.get(name):
            raise NerleError(f"{file} is damaged: it is not the file that {MANIFEST} records. {_RESTORE}")
        return content

    def weights(self) -> dict[str, Floats]:
        return unpack_weights(self.read(WEIGHTS))

    def vocabulary(self) -> Vocabulary:
        arrays = safetensors.numpy.load(self.read(_BIGRAMS))
        fields = json.loads(self.read(_VOCABULARY))
        for name in _PHRASE_SETS:
            if f"{name}.codes" in arrays:
                fields[name] = Phrases(arrays[f"{name}.codes"], arrays[f"{name}.lengths"])
        return Vocabulary(**fields, bigrams=pack(arrays["left"], arrays["right"]))


def bundled_names(kind: Kind) -> list[str]:
    return sorted(manifest.parent.name for manifest in (_BUNDLED / kind).glob(f"*/{MANIFEST}"))


def open_folder(name: str | os.PathLike[str], kind: Kind) -> Folder:
    """`name` is a folder or, where no nerle folder has that path, the name of a bundled one."""
    path = Path(name)
    if not (path / MANIFEST).exists() and isinstance(name, str) and name in bundled_names(kind):
        path = _BUNDLED / kind / name
    if (path / FINISHED / MANIFEST).exists() or ((path / UNFINISHED).exists() and not (path / MANIFEST).exists()):
        raise NerleError(f"{path} holds an unfinished run. Wait for it, or run its command again to finish it.")
    if not (path / MANIFEST).is_file():
        problem = f"has no {MANIFEST}, so it is not a {kind} folder" if path.exists() else "does not exist"
        maker = "nerle train" if kind == "model" else "nerle pretrain"
        bundled = ", ".join(bundled_names(kind))
        choices = f", or a bundled name: {bundled}" if bundled else ""
        raise NerleError(f"{path} {problem}. Give a folder that `{maker}` wrote{choices}.")
    manifest = _read_manifest(path / MANIFEST)
    if manifest.kind != kind:
        option = "-m, or `nerle train --from`" if manifest.kind == "model" else "`nerle train --pretrained`"
        raise NerleError(f"{path} is a {manifest.kind} folder, not a {kind} folder. It goes with {option}.")
    return Folder(path, manifest)


def write_folder(path: Path, description: Description, vocabulary: Vocabulary, files: Mapping[str, bytes]) -> None:
    """The manifest is written last: without it a folder is not a model."""
    lists = {name: getattr(vocabulary, name) for name in _LISTS}
    id_type = np.min_scalar_type(len(vocabulary.keys) + 2)
    left, right = (ids.astype(id_type) for ids in unpack(vocabulary.bigrams))
    arrays: dict[str, np.ndarray] = {"left": left, "right": right}
    for name in _PHRASE_SETS:
        if phrases := getattr(vocabulary, name):
            arrays |= {f"{name}.codes": phrases.codes, f"{name}.lengths": phrases.lengths}
    contents = {
        _VOCABULARY: json.dumps(lists, ensure_ascii=False, separators=(",", ":")).encode(),
        _BIGRAMS: safetensors.numpy.save(arrays),
        **files,
    }
    path.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        write_whole(path / name, content)
    checksums = {name: _checksum(content) for name, content in contents.items()}
    manifest = Manifest(
        **description.model_dump(),
        format_version=FORMAT_VERSION,
        pipeline_version=PIPELINE_VERSION,
        checksums=checksums | {MANIFEST: _own_checksum(description)},
    )
    _write_manifest(path, manifest)


def record_results(path: Path, results: dict[str, JsonValue]) -> None:
    _write_manifest(path, _read_manifest(path / MANIFEST).model_copy(update={"results": results}))


def _write_manifest(path: Path, manifest: Manifest) -> None:
    write_whole(path / MANIFEST, manifest.model_dump_json(indent=1).encode() + b"\n")


def _read_manifest(file: Path) -> Manifest:
    try:
        fields: Any = json.loads(file.read_bytes())
        # A later format may have any other fields, so its version is read first.
        if fields["format_version"] > FORMAT_VERSION:
            raise NerleError(
                f"{file} has format version {fields['format_version']}, and this nerle reads up to "
                f"{FORMAT_VERSION}. Upgrade nerle."
            )
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise NerleError(f"{file} is damaged: {first['loc'][0]}: {first['msg']}. {_RESTORE}") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise NerleError(f"{file} is damaged: it is not a manifest ({error}). {_RESTORE}") from None
    if manifest.pipeline_version != PIPELINE_VERSION:
        raise NerleError(
            f"{file} was made with text pipeline {manifest.pipeline_version}, and this nerle has "
            f"{PIPELINE_VERSION}, so its tokens would differ. Use the nerle that made it, or train it again."
        )
    if manifest.checksums.get(MANIFEST) != _own_checksum(manifest):
        raise NerleError(f"{file} is damaged: its labels or settings have been changed. {_RESTORE}")
    return manifest


def _own_checksum(description: Description) -> str:
    fields = [description.kind, description.labels, description.scheme, description.recipe]
    return _checksum(json.dumps(fields, sort_keys=True).encode())


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
