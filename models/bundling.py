"""What the scripts that rebuild the bundled weights share."""

from pathlib import Path

from nerle.runtime.folder import MANIFEST, NETWORK, WEIGHTS, Description, Folder, Kind, open_folder, write_folder
from nerle.runtime.weights import pack_weights
from nerle.scoring.metrics import Scores

_BUNDLED = Path(__file__).parent.parent / "src" / "nerle" / "bundled"
#: `student-small` for a language with spaces, narrowed to be small.
WORD_STUDENT = {
    "vocabulary": {"most_words": 22_000, "most_affixes": 14_000},
    "vectors.width": 40,
    "tagger": {"embedding_width": 40, "word_dropout": 0.15},
    "training.learning_rate": 0.008,
}
# To fit 45 MB, these tables take half the room. Dev F1 shows no loss beyond noise.
_WORD_TABLES = ("tokens.words.keys.weight", "tokens.words.affixes.weight")
_IN_FOUR_BITS = {
    ("model", "zh"): ("tokens.bigrams.weight",),
    ("model", "zh-tiny"): ("tokens.bigrams.weight",),
    ("model", "mn-Cyrl"): _WORD_TABLES,
    ("model", "mn-Mong"): _WORD_TABLES,
    ("pretraining", "mn-Cyrl"): (*_WORD_TABLES, "vectors.keys"),
}


def is_made(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def description_of(folder: Folder) -> Description:
    return Description(**folder.manifest.model_dump(include=set(Description.model_fields)))


def bundle(folder: Path, kind: Kind, name: str) -> None:
    """Writes over the old files, so that the card beside them stays. The curve's picture is not worth its room."""
    made = open_folder(folder, kind)
    files = {NETWORK: made.read(NETWORK)} if kind == "model" else {}
    files[WEIGHTS] = pack_weights(made.weights(), int8=True, also_four_bits=_IN_FOUR_BITS.get((kind, name), ()))
    write_folder(_BUNDLED / kind / name, description_of(made), made.vocabulary(), files)


def summary(scores: Scores) -> str:
    labels = ", ".join(f"{label} {100 * one.f1:.1f} ({one.support})" for label, one in scores.labels.items())
    return f"P {100 * scores.precision:.1f}, R {100 * scores.recall:.1f}, F1 {100 * scores.f1:.1f}; {labels}"
