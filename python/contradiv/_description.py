"""What a native model says of itself."""

import json
from dataclasses import dataclass
from typing import Any

from . import _native


def description_of(model: _native.Model) -> dict[str, Any]:
    """The fields of ``contradiv info --json``."""
    return dict(json.loads(model.describe()))


@dataclass(frozen=True)
class TrainingColumns:
    """The columns of a model's training rows, with those that it leaves out."""

    table_kind: str
    count: int
    names: list[str] | None


def training_columns_of(model: _native.Model) -> TrainingColumns:
    table_kind, names, is_named = model.training_columns()
    return TrainingColumns(table_kind, len(names), names if is_named else None)
