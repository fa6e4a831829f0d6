"""What the scripts that rebuild the bundled weights share."""

import shutil
from pathlib import Path

from nerle.runtime.folder import MANIFEST, Kind
from nerle.scoring.metrics import Scores

_BUNDLED = Path(__file__).parent.parent / "src" / "nerle" / "bundled"


def is_made(folder: Path) -> bool:
    return (folder / MANIFEST).exists()


def bundle(folder: Path, kind: Kind, name: str) -> None:
    """Copies over the old files, so that the card beside them stays."""
    shutil.copytree(folder, _BUNDLED / kind / name, dirs_exist_ok=True)


def summary(scores: Scores) -> str:
    labels = ", ".join(f"{label} {100 * one.f1:.1f} ({one.support})" for label, one in scores.labels.items())
    return f"P {100 * scores.precision:.1f}, R {100 * scores.recall:.1f}, F1 {100 * scores.f1:.1f}; {labels}"
