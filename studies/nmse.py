"""The normalised error of LINPOOL and its rivals on four heavy-tailed classes (Ollila 2020, section 5)."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

from ..estimators.linpool import LinearPooling
from ..estimators.losses import normalised_loss
from ..estimators.moments import sample_covariance
from ..estimators.pooling_comparators import LeaveOneOutPooling
from .experiment import Experiment
from .findings import Claim, Findings, tally
from .plots import line_panels

VARIABLES, DEGREES_OF_FREEDOM = 300, 7
CORRELATIONS = (0.3, 0.4, 0.5, 0.6)
METHODS = {
    "LINPOOL": LinearPooling(identity="plain"),
    "LINPOOL, convex": LinearPooling(identity="plain", constraint="convex"),
    "LOOCV": LeaveOneOutPooling(mean="exact"),
    "LOOCV, known mean": LeaveOneOutPooling(mean="zero"),
}
SAMPLE = "SCM"
SHOWN_ROWS = (10, 30, 100)
PAPER_RATIO = 100.0
"""Of the sample covariance's NMSE to LINPOOL's: the one figure that the slides print."""


def run(experiment: Experiment) -> Findings:
    sizes, batches, batch_size = (
        (SHOWN_ROWS, 1, 3) if experiment.quick else ((10, 20, 30, 50, 75, 100), 20, 50)
    )
    spans = [range(i * batch_size, (i + 1) * batch_size) for i in range(batches)]
    trials = experiment.gather(simulate, list(product(sizes, spans)))
    losses = trials.drop(columns="trial").melt(["rows", "method"], var_name="class", value_name="nmse")
    curves = (
        losses.groupby(["class", "rows", "method"], sort=False)
        .agg(nmse=("nmse", "mean"), standard_error=("nmse", "sem"))
        .reset_index()
    )
    totals = trials.pivot(index=["rows", "trial"], columns="method", values="total")
    shown = curves.query("`class` == 'total' and rows in @SHOWN_ROWS").rename(columns={"nmse": "ours"})
    ratios = _ratios(totals)
    comparison = pd.concat([shown.assign(quantity="total NMSE"), ratios.query("rows in @SHOWN_ROWS")])
    pooled = curves.query("method != @SAMPLE")
    extremes = curves.query("method in (@SAMPLE, 'LINPOOL')")
    return Findings(
        comparison=comparison.filter(["quantity", "rows", "method", "paper", "ours", "standard_error"]),
        claims=_claims(totals, ratios),
        tables={"curves": curves, "trials": trials},
        figures={
            "nmse": line_panels(
                pooled, x="rows", y="nmse", panel="class", title="NMSE of the pooled estimators"
            ),
            "sample": line_panels(
                extremes, x="rows", y="nmse", panel="class", title="NMSE with and without pooling", log=True
            ),
        },
        notes=[
            f"{batches * batch_size} trials for each number of rows in a class. The slides print only plots.",
            "The slides do not say how LOOCV treats the mean. 'LOOCV' estimates it again in each fold. "
            "'LOOCV, known mean' is told the truth, which the other methods are not.",
        ],
        estimates=len(trials),
    )


def simulate(rng: np.random.Generator, rows: int, trials: range) -> pd.DataFrame:
    """The normalised loss of each class and their total, with a row for each trial and method."""
    truths = np.array(
        [k * toeplitz(rho ** np.arange(VARIABLES)) for k, rho in enumerate(CORRELATIONS, start=1)]
    )
    roots = np.linalg.cholesky(truths).mT
    labels = np.repeat(np.arange(len(truths)), rows)
    records = []
    for trial in trials:
        # With nu - 2 in place of nu, the truth is the t distribution's covariance and not its scatter.
        tails = np.sqrt((DEGREES_OF_FREEDOM - 2) / rng.chisquare(DEGREES_OF_FREEDOM, (len(truths), rows, 1)))
        classes = tails * rng.standard_normal((len(truths), rows, VARIABLES)) @ roots
        estimates: dict[str, Any] = {SAMPLE: [sample_covariance(sample) for sample in classes]}
        for method, estimator in METHODS.items():
            estimates[method] = estimator.fit(classes.reshape(-1, VARIABLES), labels).covariances_
        for method, covariances in estimates.items():
            losses = normalised_loss(covariances, truths)
            by_class = {f"class {k}": loss for k, loss in enumerate(losses, start=1)}
            records.append(
                {"rows": rows, "trial": trial, "method": method, **by_class, "total": losses.sum()}
            )
    return pd.DataFrame(records)


def _ratios(totals: Any) -> pd.DataFrame:
    means = totals.groupby("rows").mean()
    ratio = means[SAMPLE] / means["LINPOOL"]
    influence = (totals[SAMPLE] - totals["LINPOOL"].mul(ratio, level="rows")).groupby("rows")
    table = pd.DataFrame({"ours": ratio, "standard_error": influence.sem() / means["LINPOOL"]})
    return table.reset_index().assign(quantity="ratio to LINPOOL", method=SAMPLE, paper=PAPER_RATIO)


def _claims(totals: Any, ratios: pd.DataFrame) -> list[Claim]:
    claims = []
    for rival in ("LOOCV", "LOOCV, known mean"):
        lead = (totals[rival] - totals["LINPOOL"]).groupby("rows")
        claims.append(tally(f"LINPOOL beats {rival}, by three standard errors", lead.mean() > 3 * lead.sem()))
    near = ratios["ours"].between(PAPER_RATIO / 1.5, PAPER_RATIO * 1.5)
    return [*claims, tally("The SCM is about 100 times worse (within a factor of 1.5)", near)]
