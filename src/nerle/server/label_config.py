"""Where a Label Studio project keeps its texts, and what it calls the model's labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from nerle.errors import NerleError

# Each multiplies the size of an answer.
_MOST_LABELS_TAGS = 32

_EXAMPLE = '<Labels name="label" toName="text">...</Labels><Text name="text" value="$text"/>'
# The key of each line of an imported text file.
_UNNAMED = "$undefined$"


@dataclass(frozen=True)
class Target:
    """A `Labels` tag, and the `Text` tag that it marks."""

    from_name: str
    to_name: str
    key: str
    #: The project's name for each of the model's labels that it has.
    labels: Mapping[str, str]

    def text_in(self, data: Mapping[str, Any]) -> str:
        """Empty where the task has no text, since every task must get an answer."""
        nested: Any = data
        for step in self.key.split("."):
            nested = nested.get(step) if isinstance(nested, dict) else None
        return next((text for text in (data.get(self.key), nested, data.get(_UNNAMED)) if isinstance(text, str)), "")


def read_targets(config: str, labels: Sequence[str]) -> list[Target]:
    try:
        root = ElementTree.fromstring(config, forbid_dtd=True)
    except (ElementTree.ParseError, DefusedXmlException) as error:
        raise NerleError(f"The labelling config is not plain XML ({error}). Write it like {_EXAMPLE}") from None
    texts = {text.get("name"): text for text in root.iter("Text")}
    controls, targets = list(root.iter("Labels")), []
    if len(controls) > _MOST_LABELS_TAGS:
        raise NerleError(f"The labelling config has over {_MOST_LABELS_TAGS} Labels tags. Split the project.")
    for control in controls:
        text = texts.get(to_name := control.get("toName", ""))
        if text is None or not (names := _names(control, labels)):
            continue
        if text.get("valueType", "").lower() == "url":
            raise NerleError('nerle fetches no URL. Import the texts themselves, and remove valueType="url".')
        targets.append(Target(control.get("name", ""), to_name, text.get("value", "").removeprefix("$"), names))
    if not targets:
        raise NerleError(
            f"No Labels tag on a Text tag has one of the model's labels ({', '.join(labels)}). Use those names, or map "
            f'yours to them: <Label value="Name" predicted_values="{labels[0]}"/> inside {_EXAMPLE}'
        )
    return targets


def _names(control: Element, labels: Sequence[str]) -> dict[str, str]:
    if control.get("value", "").startswith("$"):  # each task brings its own labels
        return {label: label for label in labels}
    names = {}
    for label in control.iter("Label"):
        value, alias = label.get("value", ""), label.get("alias", "")
        for name in (*label.get("predicted_values", "").split(","), alias, value):
            names[name.strip()] = alias or value
    folded = {name.casefold(): ours for name, ours in names.items()}
    return {label: names.get(label, folded[label.casefold()]) for label in labels if label.casefold() in folded}
