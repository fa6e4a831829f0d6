"""Moving a finished run's files into its output folder, in steps that can be repeated after a kill."""

import json
from contextlib import suppress
from pathlib import Path

from nerle.atomic import write_whole
from nerle.runtime.folder import FINISHED, INNER_FOLDER, MANIFEST, UNFINISHED

_STALE = "stale.json"


def publish(result: Path, output: Path) -> None:
    stale = [name for name in _files_of_nerle(output) if not (result / name).exists()]
    write_whole(output / UNFINISHED / _STALE, json.dumps(stale).encode())
    result.rename(output / FINISHED)
    finish_publishing(output)


def finish_publishing(output: Path) -> None:
    result = output / FINISHED
    for name in json.loads((output / UNFINISHED / _STALE).read_bytes()):
        (output / name).unlink(missing_ok=True)
    with suppress(OSError):  # absent, or not empty
        (output / INNER_FOLDER).rmdir()
    # A manifest moves after the files that it vouches for, and the outermost one last of all.
    files = [file for file in result.rglob("*") if file.is_file()]
    for file in sorted(files, key=lambda file: (file.name == MANIFEST, -len(file.parts))):
        target = output / file.relative_to(result)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)


def _files_of_nerle(output: Path) -> list[str]:
    """What an earlier run wrote here, by its manifests. Anything else is the user's."""
    names = []
    for folder in (Path(), Path(INNER_FOLDER)):
        with suppress(OSError, ValueError, KeyError, TypeError):
            listed = json.loads((output / folder / MANIFEST).read_bytes())["checksums"]
            names += [str(folder / file.name) for file in (output / folder).iterdir() if file.name in listed]
    return names
