"""What evaluating, reporting and training give back."""

import html
import json
from dataclasses import dataclass
from typing import Any

from sklearn.utils import Bunch

from . import _native
from ._paths import Path


class Evaluation(Bunch):  # type: ignore[misc]
    """The fields of ``contradiv eval --json``, as keys and as attributes.

    Attributes
    ----------
    rows : int
        How many rows were scored.
    log_likelihood : float
        Their mean log-likelihood, in nats and in the data's own units.
    log_likelihood_error : float
        Its standard error, from the spread of the rows and the estimate of log Z together.
    log_z : float
        The log of the normaliser.
    log_z_method : {"exact", "quadrature", "ais"}
        How it was found.
    log_z_low, log_z_high : float
        The interval between its forward and reverse estimates, with two standard errors on each side.
    reliable : bool
        Whether to trust it.
    independent_log_likelihood : float
        That of independent columns: the figure to beat.
    """

    rows: int
    log_likelihood: float
    log_likelihood_error: float
    log_z: float
    log_z_method: str
    log_z_low: float
    log_z_high: float
    reliable: bool
    independent_log_likelihood: float


@dataclass(frozen=True)
class Epoch:
    """What a callback hears after each pass over the rows.

    Attributes
    ----------
    done : int
        The passes made so far.
    total : int
        The passes planned.
    model : ProductOfExperts or ProductClassifier
        A fitted copy of the estimator, as it is now.
    """

    done: int
    total: int
    model: Any


class Report:
    """A verdict on a model, with the evidence. A notebook shows it as a page.

    Attributes
    ----------
    verdict : str
        The worst of the findings, as ``contradiv report --json`` names it.
    findings : list of str
        What is wrong, gravest first.
    evaluation : Evaluation
        The likelihood of the rows.
    """

    def __init__(self, report: _native.Report) -> None:
        self._report = report
        fields = self.to_dict()
        self.verdict: str = fields["verdict"]
        self.findings: list[str] = report.findings()
        self.evaluation = Evaluation(**fields["evaluation"])

    def to_dict(self) -> dict[str, Any]:
        """Give the fields of ``contradiv report --json``, with the numbers behind every figure."""
        return dict(json.loads(self._report.json()))

    def to_html(self) -> str:
        """Give the page, which needs no other file."""
        return self._report.to_html()

    def save_html(self, path: Path) -> None:
        """Write the page. A failure leaves any earlier file as it was."""
        self._report.save_html(path)

    def __repr__(self) -> str:
        return "\n- ".join([self._report.headline(), *self.findings])

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook's.
        return (
            '<iframe title="contradiv report" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:80vh;border:0" srcdoc="{html.escape(self.to_html())}"></iframe>'
        )
