"""An experiment's TOML file."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, field_validator

from nerle.errors import NerleError
from nerle.formats import list_files
from nerle.recipes import RecipeChoice, choose_recipe, flatten, read_toml, recipe_names


class Variant(BaseModel, frozen=True, extra="forbid"):
    recipe: str | None = None
    set: dict[str, Any] = {}
    pretrained: str | None = None


class Plan(BaseModel, frozen=True, extra="forbid"):
    #: One file to split 80/10/10, in place of the next three.
    data: str | None = None
    train: str | None = None
    dev: str | None = None
    test: str | None = None
    raw: list[str] = []
    pretrained: str | None = None
    recipe: str = "default"
    set: dict[str, Any] = {}
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = [1, 2, 3]
    minutes: Annotated[float, Field(gt=0)] | None = None
    pretraining_minutes: Annotated[float, Field(gt=0)] | None = None
    baseline: str | None = None
    #: Further pairs of variants to compare, the first against the second.
    compare: list[tuple[str, str]] = []
    variants: Annotated[dict[str, Variant], Field(min_length=1)]

    @field_validator("raw", mode="before")
    @classmethod
    def _one_or_many(cls, raw: Any) -> Any:
        return [raw] if isinstance(raw, str) else raw

    @field_validator("seeds")
    @classmethod
    def _each_once(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(seeds))

    @property
    def comparisons(self) -> list[tuple[str, str]]:
        baseline = self.baseline or next(iter(self.variants))
        return [(name, baseline) for name in self.variants if name != baseline] + self.compare

    def choice(self, name: str, folder: Path) -> RecipeChoice:
        """A variant's recipe. `folder` is where the experiment's file is."""
        variant = self.variants[name]
        recipe = variant.recipe or self.recipe
        return choose_recipe(
            recipe if recipe in recipe_names() else folder / recipe, flatten(self.set) | flatten(variant.set)
        )


def read_plan(path: Path) -> Plan:
    list_files([path])
    try:
        plan = Plan.model_validate(read_toml(path))
    except ValidationError as error:
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        key = ".".join(map(str, first["loc"]))
        if first["type"] != "extra_forbidden":
            raise NerleError(f"{path}: {key}: {first['msg']}. See docs/experiments.md for an example.") from None
        known = (Variant if len(first["loc"]) > 1 else Plan).model_fields
        (nearest,) = get_close_matches(str(first["loc"][-1]), known, n=1, cutoff=0)
        raise NerleError(f"{path}: there is no key {key}. Did you mean {nearest}? Settings go under set.") from None
    splits = (plan.train, plan.dev, plan.test)
    if any(splits) if plan.data else not all(splits):
        raise NerleError(f"{path}: give either data, to be split, or all of train, dev and test.")
    for name in {name for pair in plan.comparisons for name in pair} - set(plan.variants):
        raise NerleError(f"{path}: there is no variant {name!r} to compare. Give one of: {', '.join(plan.variants)}.")
    return plan
