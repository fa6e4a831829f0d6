"""Recipes: TOML files of settings, with the user's overrides on top."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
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
    settings: dict[str, Any]
    overrides: dict[str, Any]

    def resolve(self, unit: Unit, inherited: Mapping[str, Any] | None = None) -> Recipe:
        """`inherited` holds the settings that existing weights fix. Overriding one is an error."""
        general = {key: value for key, value in self.settings.items() if key.partition(".")[0] not in UNITS}
        prefix = f"{unit}."
        special = {key.removeprefix(prefix): value for key, value in self.settings.items() if key.startswith(prefix)}
        asked = general | special | self.overrides
        for key, value in (inherited or {}).items():
            if self.overrides.get(key, value) != value:
                raise NerleError(
                    f"{key} is set to {self.overrides[key]!r}, but the weights to start from were made with "
                    f"{value!r}. Drop that setting, or pretrain afresh with it."
                )
        return _validate(asked | dict(inherited or {}), self.name)


def recipe_names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.toml"))


def recipe_path(recipe: StrPath) -> Path:
    path = _FOLDER / f"{recipe}.toml" if recipe in recipe_names() else Path(recipe)
    if not path.is_file():
        raise NerleError(f"There is no recipe {path}. Give a TOML file, or one of: {', '.join(recipe_names())}.")
    return path


def choose_recipe(recipe: StrPath, overrides: Mapping[str, Any] | None = None) -> RecipeChoice:
    """Reads and checks a named recipe or a TOML file. `overrides` has keys such as "tagger.width"."""
    choice = RecipeChoice(str(recipe), flatten(read_toml(recipe_path(recipe))), flatten(overrides or {}))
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
        cause = f"{key} is {first['input']!r}. {first['msg']}" if key else f"{first['ctx']['error']}. Change either"
        raise NerleError(f"Recipe {name}: {cause}.") from None
