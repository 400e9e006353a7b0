"""The paths of files."""

import os
from typing import TypeAlias

Path: TypeAlias = str | os.PathLike[str]


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def existing(path: Path) -> Path:
    """Raises Python's own error for a file that is not there."""
    os.stat(path)
    return path
