"""A recipe's section "loss", changed and checked as the command line's --set does."""

import contextlib
import functools
import json
from pathlib import Path
from typing import Any

from detr_cpp._errors import Error

_BUILT_IN = Path(__file__).with_name("configs")

# Each architecture's other recipes say only how they differ from this one.
_DEFAULTS = {
    "detr": "tatr-structure",
    "rtdetr": "rtdetr-r18",
    "dfine": "dfine-n",
    "rfdetr": "rfdetr-n",
    "vit": "detector",
}

_CHOICES: dict[str, list[object]] = {
    "as_transformers": [False, True, 5.27],
    "auxiliary": [False, True],
    "label": ["varifocal", "matchability"],
    "solver": ["native", "dlib"],
}
_LARGEST_NUMBER = 1000


def _read(recipe: str) -> dict[str, Any]:
    names = {file.stem: file for file in sorted(_BUILT_IN.glob("*.json"))}
    file = names.get(_DEFAULTS.get(recipe, recipe), Path(recipe))
    if not file.is_file():
        raise Error(f"{recipe}: there is no such file or built-in recipe. The built-in ones are: {', '.join(names)}.")
    try:
        found = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise Error(f"{file}: expected a recipe in JSON: {error}.") from None
    if not isinstance(found, dict) or not isinstance(found.get("loss", {}), dict):
        raise Error(f'{file}: expected a JSON object, and another as its "loss".')
    return found


def _value_of(text: str) -> object:
    with contextlib.suppress(ValueError):
        return json.loads(text)
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def _check(source: str, key: str, value: Any) -> None:
    if key in _CHOICES:
        if not any(value == choice and type(value) is type(choice) for choice in _CHOICES[key]):
            expected = " or ".join(map(json.dumps, _CHOICES[key]))
            raise Error(f'{source}: expected "loss.{key}" to be {expected}, found {json.dumps(value)}.')
    elif type(value) not in (int, float) or not 0 <= value <= _LARGEST_NUMBER:
        raise Error(
            f'{source}: expected "loss.{key}" to be a number from 0 to {_LARGEST_NUMBER}, found {json.dumps(value)}.'
        )


@functools.cache
def loss_settings(recipe: str, assignments: tuple[str, ...]) -> dict[str, Any]:
    """With the recipe's "architecture". Assignments to its other sections do not bear on the loss."""
    source, file = f"the recipe {recipe}", _read(recipe)
    architecture = file.get("architecture")
    if architecture not in list(_DEFAULTS):
        raise Error(
            f'{source}: expected its "architecture" to be one of {", ".join(_DEFAULTS)}, found '
            f"{json.dumps(architecture)}.\nOnly their losses can be computed from Python."
        )
    defaults = _read(architecture)
    changes = dict(file.get("loss", {}))
    for assignment in assignments:
        path, equals, text = assignment.partition("=")
        section, _, key = path.partition(".")
        if not equals or not key or not isinstance(defaults.get(section), dict):
            raise Error(f'{source}: expected a setting such as "loss.giou_weight=1", found "{assignment}".')
        if section == "loss":
            changes[key] = _value_of(text)
    for key, value in changes.items():
        if key not in defaults["loss"]:
            raise Error(f'{source} has no setting "loss.{key}". Those of its loss are: {", ".join(defaults["loss"])}.')
        _check(source, key, value)
    loss: dict[str, Any] = defaults["loss"] | changes
    if loss["class_weight"] + loss["l1_weight"] + loss["giou_weight"] == 0:
        raise Error(f'{source}: expected "loss.giou_weight" to be above 0 when class_weight and l1_weight are 0.')
    return loss | {"architecture": architecture}
