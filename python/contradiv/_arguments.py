"""The arguments of `ProductOfExperts` and `ProductClassifier`."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, TypeAlias

from sklearn.base import BaseEstimator

from ._options import RandomState
from ._paths import Path
from ._rows_in import Rows

if TYPE_CHECKING:
    pass


Column: TypeAlias = str | int
Duration: TypeAlias = float | str | timedelta


class Arguments(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        experts: str | Sequence[str] | None = None,
        *,
        method: str | None = None,
        steps: int | str | None = None,
        sampler: str | None = None,
        batch: int | None = None,
        chains: int | None = None,
        epochs: int | None = None,
        optimizer: str | None = None,
        rate: float | None = None,
        schedule: str | None = None,
        no_centering: bool = False,
        l1: float | None = None,
        l2: float | None = None,
        sparsity: float | None = None,
        group_lasso: float | None = None,
        merge_exclusive: bool | None = None,
        effort: str | None = None,
        valid: Rows = None,
        binarize: str | None = None,
        grey_range: Sequence[float] | None = None,
        returns: str | None = None,
        patches: int | None = None,
        remove_mean: bool = False,
        reweight: float | None = None,
        columns: Mapping[str, str] | Mapping[int, str] | None = None,
        drop: Column | Sequence[Column] | None = None,
        weights: Column | None = None,
        label: Column | None = None,
        checkpoint: Path | None = None,
        checkpoint_every: Duration | None = None,
        resume: bool = False,
        time_limit: Duration | None = None,
        device: str | None = None,
        precision: str | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: bool | int | None = None,
    ) -> None:
        self.experts = experts
        self.method = method
        self.steps = steps
        self.sampler = sampler
        self.batch = batch
        self.chains = chains
        self.epochs = epochs
        self.optimizer = optimizer
        self.rate = rate
        self.schedule = schedule
        self.no_centering = no_centering
        self.l1 = l1
        self.l2 = l2
        self.sparsity = sparsity
        self.group_lasso = group_lasso
        self.merge_exclusive = merge_exclusive
        self.effort = effort
        self.valid = valid
        self.binarize = binarize
        self.grey_range = grey_range
        self.returns = returns
        self.patches = patches
        self.remove_mean = remove_mean
        self.reweight = reweight
        self.columns = columns
        self.drop = drop
        self.weights = weights
        self.label = label
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every
        self.resume = resume
        self.time_limit = time_limit
        self.device = device
        self.precision = precision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
