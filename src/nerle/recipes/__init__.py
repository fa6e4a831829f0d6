"""Recipes: TOML files of settings, with the user's overrides on top."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import ValidationError

from nerle.errors import NerleError
from nerle.formats import StrPath
from nerle.recipes.settings import Recipe

#: A recipe's `[by_character]` and `[by_word]` tables apply only to text that is tokenised that way.
Unit = Literal["by_character", "by_word"]
UNITS: tuple[Unit, ...] = get_args(Unit)

_FOLDER = Path(__file__).parent


def flatten(tables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in tables.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat


_DEFAULTS = flatten(Recipe().model_dump())


@dataclass(frozen=True)
class RecipeChoice:
    """A recipe as the user gave it, before the text has shown which unit it has."""

    name: str
    settings: dict[Unit, dict[str, Any]]
    overrides: dict[str, Any]

    def resolve(self, unit: Unit, inherited: Mapping[str, Any] | None = None) -> Recipe:
        """`inherited` holds the settings that existing weights fix. Overriding one is an error."""
        fixed = dict(inherited or {})
        for key in self.conflicts(fixed):
            raise NerleError(
                f"{key} is set to {self.overrides[key]!r}, but the weights to start from were made with "
                f"{fixed[key]!r}. Drop that setting, or start afresh."
            )
        return _validate(self.settings[unit] | self.overrides | fixed, self.name)

    def conflicts(self, fixed: Mapping[str, Any]) -> list[str]:
        return [key for key, value in fixed.items() if self.overrides.get(key, value) != value]

    def as_toml(self) -> str:
        """Every setting written out, to read or to copy."""
        full = {unit: flatten(self.resolve(unit).model_dump()) for unit in UNITS}
        shared = [key for key in _DEFAULTS if full["by_character"][key] == full["by_word"][key]]
        lines = []
        for section, keys in groupby(shared, key=lambda key: key.rpartition(".")[0]):
            lines += ["", f"[{section}]"] if section else []
            lines += [f"{key.rpartition('.')[2]} = {_toml_value(full['by_word'][key])}" for key in keys]
        for unit in UNITS if len(shared) < len(_DEFAULTS) else ():
            lines += ["", f"[{unit}]"]
            lines += [f"{key} = {_toml_value(value)}" for key, value in full[unit].items() if key not in shared]
        return "\n".join(lines) + "\n"


def recipe_names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def choose_recipe(recipe: StrPath, overrides: Mapping[str, Any] | None = None) -> RecipeChoice:
    """Reads and checks a named recipe or a TOML file. `overrides` has keys such as "tagger.width"."""
    choice = RecipeChoice(str(recipe), {unit: _settings(recipe, unit) for unit in UNITS}, flatten(overrides or {}))
    for unit in UNITS:
        choice.resolve(unit)
    return choice


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise NerleError(f"{path} is not valid TOML in UTF-8: {error}. Correct the file.") from None


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE strings. A value is read as TOML, and as a bare string where it is not TOML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = map(str.strip, assignment.partition("="))
        if not equals:
            raise NerleError(f"--set {assignment} has no value. Write KEY=VALUE, such as tagger.width=256.")
        try:
            overrides[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = value
    return overrides


def _settings(recipe: StrPath, unit: Unit) -> dict[str, Any]:
    path = _FOLDER / f"{recipe}.toml" if recipe in recipe_names() else Path(recipe)
    if not path.is_file():
        raise NerleError(f"There is no recipe {path}. Give a TOML file, or one of: {', '.join(recipe_names())}.")
    written = flatten(read_toml(path))
    settings = {key: value for key, value in written.items() if key.partition(".")[0] not in UNITS}
    settings |= {key.removeprefix(f"{unit}."): value for key, value in written.items() if key.startswith(f"{unit}.")}
    if "extends" not in settings:
        return settings
    if (parent := settings.pop("extends")) not in recipe_names():
        raise NerleError(f"{path}: extends is {parent!r}. Give one of: {', '.join(recipe_names())}.")
    return _settings(parent, unit) | settings


def _toml_value(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _validate(settings: Mapping[str, Any], name: str) -> Recipe:
    tables: dict[str, Any] = {}
    for key, value in settings.items():
        if key not in _DEFAULTS:
            same_ending = [known for known in _DEFAULTS if known.endswith(f".{key}")]
            nearest = same_ending or get_close_matches(key, _DEFAULTS, n=1, cutoff=0)
            raise NerleError(f"Recipe {name}: there is no setting {key}. Did you mean {' or '.join(nearest)}?")
        section, _, setting = key.rpartition(".")
        (tables.setdefault(section, {}) if section else tables)[setting] = value
    try:
        return Recipe.model_validate(tables)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        is_clash = first["type"] == "value_error"
        cause = (
            f"{first['ctx']['error']}. Change either" if is_clash else f"{key} is {first['input']!r}. {first['msg']}"
        )
        raise NerleError(f"Recipe {name}: {cause}.") from None
