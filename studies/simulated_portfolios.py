"""Mean-variance portfolios on simulated returns (Hu 2003, Table 9-1)."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.strategy import Mandate
from ..estimators import make_estimator
from ..estimators.losses import frobenius_loss
from ..estimators.means import james_stein, james_stein_mean
from ..estimators.rcme import LCME
from ..portfolio.allocation import optimise
from .experiment import Experiment
from .findings import Claim, Findings, tally
from .plots import line_panels
from .statistics import welch_test

ASSETS, ROWS, WISHART_DEGREES = 10, 60, 12
MANDATE = Mandate(objective="target_return", target_return=0.01)
METHODS: tuple[str, ...] = ("Sample", "LCME", "RCME", "HBCME")
UNSHRUNK, OPTIMAL = "Sample mean, not shrunk", "Optimal"
ERRORS = {
    "mean_error_classic": "error of the mean, by 4-3",
    "mean_error": "error of the mean, by 4-4",
    "covariance_error": "error of the covariance",
}
_PAPER_MEANS = [
    (0.3879, 0.1146, np.nan),
    (0.2364, 0.0977, 31.8351),
    (0.2226, 0.0933, 35.3691),
    (0.2439, 0.1010, 29.8267),
]
PAPER_ERRORS = {
    "mean_error_classic": _PAPER_MEANS,
    "mean_error": _PAPER_MEANS,
    "covariance_error": [
        (1.3771, 0.2965, np.nan),
        (1.3526, 0.2898, 1.8719),
        (1.2724, 0.2584, 8.4243),
        (1.3336, 0.2717, 3.1866),
    ],
}
"""For each of METHODS: the mean, the standard deviation and the t statistic."""
PAPER_SHARPE = {"Sample": 0.0029, "LCME": 0.0036, "RCME": 0.0037, "HBCME": 0.0035, OPTIMAL: 0.0261}


def run(experiment: Experiment) -> Findings:
    batches, batch_size = (2, 10) if experiment.quick else (10, 100)
    trials = experiment.gather(
        simulate, [(range(i * batch_size, (i + 1) * batch_size),) for i in range(batches)]
    )
    wide = trials.pivot(index="trial", columns="method")
    errors, sharpe = _error_table(wide), _sharpe_table(wide)
    estimated = trials.query("method in @METHODS")
    return Findings(
        comparison=pd.concat([errors, sharpe]).filter(
            ["quantity", "method", "paper", "ours", "standard_error"]
        ),
        claims=_claims(errors, sharpe),
        tables={"errors": errors, "trials": trials},
        figures={
            "errors": line_panels(
                _quantiles(estimated),
                x="quantile",
                y="error",
                panel="quantity",
                title="Errors over the trials",
            )
        },
        notes=[
            f"{len(wide)} trials. Portfolios are long-only, and use the mean of equation 4-4 with C/N.",
            "The thesis does not state its generator. Here C is the correlation matrix of a Wishart draw with 12 "
            "degrees of freedom, and the means are N(0, 0.05^2): a guess made with the table in view, so the "
            "errors' levels are no independent evidence.",
            f"The target return was out of reach, or the means were all zero, for {estimated['relaxed'].sum()} of "
            f"{len(estimated)} portfolios. These take the nearest return, or else the least variance.",
        ],
        estimates=len(estimated),
    )


def simulate(rng: np.random.Generator, trials: range) -> pd.DataFrame:
    """A row for each trial and method. RCME's filter runs along the trials, the only sequence there is."""
    ridge = make_estimator("rcme", standardise=False, max_intensity=0.1, smoothing=0.9)
    estimators = dict(
        zip(METHODS, [make_estimator("sample"), LCME(), ridge, make_estimator("hbcme_plain")], strict=True)
    )
    intensities: list[float] = []
    rows = []
    for trial in trials:
        mean = rng.normal(scale=0.05, size=ASSETS)
        truth = np.asarray(np.corrcoef(rng.standard_normal((ASSETS, WISHART_DEGREES + 1))))
        returns = rng.multivariate_normal(mean, truth, ROWS, method="cholesky")
        average = returns.mean(axis=0)
        outcomes: dict[str, dict[str, Any]] = {
            UNSHRUNK: {"mean_error": np.linalg.norm(average - mean)},
            OPTIMAL: _outcome(truth, mean, truth, mean),
        }
        for method, estimator in estimators.items():
            covariance = estimator.fit(returns, earlier=intensities).covariance_
            shrunk = james_stein_mean(returns, covariance)
            outcomes[method] = {
                "mean_error_classic": np.linalg.norm(
                    james_stein(average, covariance / ROWS, classic=True) - mean
                ),
                "mean_error": np.linalg.norm(shrunk - mean),
                "covariance_error": np.sqrt(frobenius_loss(covariance, truth)),
                **_outcome(covariance, shrunk, truth, mean),
            }
        intensities.append(ridge.window_statistic(returns))
        rows += [
            {"trial": trial, "method": method, "relaxed": False} | outcome
            for method, outcome in outcomes.items()
        ]
    return pd.DataFrame(rows)


def _outcome(
    covariance: np.ndarray, means: np.ndarray, truth: np.ndarray, true_means: np.ndarray
) -> dict[str, Any]:
    """The portfolio's true moments, which the thesis approximates with 1000 more draws."""
    allocation = optimise(covariance, MANDATE, means)
    weights = allocation.weights.to_numpy()
    return {
        "expected_return": weights @ true_means,
        "variance": weights @ truth @ weights,
        "relaxed": bool(allocation.events),
    }


def _error_table(wide: Any) -> pd.DataFrame:
    rows = []
    for column, quantity in ERRORS.items():
        baseline = wide[column, "Sample"].to_numpy()
        printed = dict(zip(METHODS, PAPER_ERRORS[column], strict=True))
        if column == "mean_error":
            printed[UNSHRUNK] = printed["Sample"]
        for method, (paper, paper_deviation, paper_t) in printed.items():
            errors = wide[column, method]
            t, critical = (np.nan, np.nan) if np.isnan(paper_t) else welch_test(errors.to_numpy(), baseline)
            rows.append(
                {
                    "quantity": quantity,
                    "method": method,
                    "paper": paper,
                    "ours": errors.mean(),
                    "standard_error": errors.sem(),
                }
                | {
                    "paper_deviation": paper_deviation,
                    "deviation": errors.std(),
                    "paper_t": paper_t,
                    "t": t,
                    "critical_t": critical,
                }
            )
    return pd.DataFrame(rows)


def _sharpe_table(wide: Any) -> pd.DataFrame:
    """The Sharpe ratio of all trials' returns taken together."""
    returns, variances = (wide[column][list(PAPER_SHARPE)] for column in ("expected_return", "variance"))
    deviation = np.sqrt(variances.mean() + returns.var())
    table = pd.DataFrame(
        {
            "paper": PAPER_SHARPE,
            "ours": returns.mean() / deviation,
            "standard_error": returns.sem() / deviation,
        }
    )
    return table.reset_index(names="method").assign(quantity="Sharpe ratio")


def _quantiles(trials: pd.DataFrame) -> pd.DataFrame:
    errors = trials.rename(columns=ERRORS).melt("method", list(ERRORS.values()), "quantity", "error")
    quantiles = errors.groupby(["quantity", "method"], sort=False)["error"].quantile(np.arange(1, 40) / 40)
    return quantiles.rename_axis(["quantity", "method", "quantile"]).reset_index()


def _claims(errors: pd.DataFrame, sharpe: pd.DataFrame) -> list[Claim]:
    claims = []
    for quantity, part in errors.query("method in @METHODS").groupby("quantity", sort=False):
        table, shrunk = part.set_index("method"), part.dropna(subset="t")
        claims += [
            tally(
                f"Shrinking the covariance significantly lowers the {quantity}",
                shrunk["t"] > shrunk["critical_t"],
            ),
            tally(f"RCME has the least {quantity}", table["ours"].idxmin() == "RCME"),
        ]
    ratios = sharpe.set_index("method").loc[list(METHODS), "ours"]
    return [
        *claims,
        tally("RCME has the highest Sharpe ratio", ratios.idxmax() == "RCME"),
        tally("The sample covariance has the lowest Sharpe ratio", ratios.idxmin() == "Sample"),
    ]
