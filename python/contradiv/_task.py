"""What a native task is given: its seed, threads and ranks, and where its notes, warnings and progress go."""

import logging
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from tqdm import tqdm

from ._messages import warn
from ._mpi import Ranks
from ._native import Model

_SECONDS_BEFORE_A_BAR = 1.0
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
_log = logging.getLogger("contradiv")


@dataclass
class Task:
    seed: int | None = 0
    threads: int | None = None
    verbose: bool | int | None = False
    ranks: Ranks | None = None
    on_epoch: Callable[[int, int, Model], bool] | None = None
    _bar: "tqdm[Any] | None" = None
    _stage: str = ""
    _started: float = field(default_factory=time.monotonic)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_bar()

    @property
    def wants_epochs(self) -> bool:
        return self.on_epoch is not None

    @property
    def _is_first_rank(self) -> bool:
        return self.ranks is None or self.ranks.rank == 0

    def epoch(self, done: int, total: int, model: Model) -> bool:
        return self.on_epoch is not None and self.on_epoch(done, total, model)

    def note(self, message: str) -> None:
        _log.info("%s", message)
        if self.verbose and self._is_first_rank:
            self._close_bar()
            print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        if self._is_first_rank:
            self._close_bar()
            warn(message)

    def progress(self, stage: str, done: int, total: int) -> None:
        if not (total and self._shows_a_bar()):
            return
        if self._bar is None or stage != self._stage:
            self._close_bar()
            self._bar, self._stage = tqdm(desc=stage, total=total, initial=done, leave=False, bar_format=_BAR), stage
        self._bar.update(done - self._bar.n)

    def _shows_a_bar(self) -> bool:
        if self.verbose is not None:
            return bool(self.verbose) and self._is_first_rank
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return is_watched and self._is_first_rank and time.monotonic() - self._started > _SECONDS_BEFORE_A_BAR

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
