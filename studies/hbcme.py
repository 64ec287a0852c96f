"""The error of HBCME against that of the sample covariance, at p = 3 (Hu 2003, chapter 8)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from ..estimators.hbcme import HBCME
from ..estimators.losses import frobenius_loss
from ..estimators.moments import sample_covariance
from .experiment import Experiment
from .findings import Claim, Findings, tally
from .plots import line_panels
from .statistics import welch_test


class Setting(NamedTuple):
    """The thesis's sigma, N and n_c, at their nominal values."""

    scale: int = 10
    rows: int = 20
    truth_rows: int = 20


SWEEPS = {"scale": range(1, 100, 2), "rows": range(10, 101, 2), "truth_rows": range(10, 101, 2)}
STRUCTURES = {"identity": ((0, 0, 0), ("basic",)), "diagonal": ((5, 2, 1), ("basic", "extended"))}
"""What is added to the truth's diagonal, and the forms of HBCME that are fitted."""
PAPER_EXPONENTS = {
    "scale": {"error": 1, "prior_error": 2, "data_error": 0, "prior_spread": 1, "prior_mean": 1},
    "rows": {"prior_error": 0, "data_error": 1, "prior_spread": 0, "prior_mean": 0},
    "truth_rows": {"error": 0, "data_error": 0, "prior_mean": 0},
}
"""The power of each swept value that the thesis says a quantity follows, for the basic form."""
# a is often infinite, so its mean says nothing. The prior's standard deviation stands in for it.
QUANTITIES = {
    "error": "error",
    "prior_error": "E_C",
    "data_error": "E_D",
    "prior_spread": "1/sqrt(a)",
    "prior_mean": "b",
}
SAMPLE = "sample"


def run(experiment: Experiment) -> Findings:
    stride, trials = (22, 6) if experiment.quick else (1, 100)
    cases = [
        (structure, sweep, value, trials)
        for structure in STRUCTURES
        for sweep, values in SWEEPS.items()
        for value in values[::stride]
    ]
    curves = experiment.gather(simulate, cases)
    basic = curves.query("structure == 'identity' and method == 'basic'")
    exponents = _exponents(basic)
    return Findings(
        comparison=exponents,
        claims=_claims(curves, exponents),
        tables={"curves": curves},
        figures=_figures(curves, basic),
        notes=[
            "The thesis prints only plots, and says how each quantity grows. Figures are those exponents: the "
            f"slope on log scales, for the basic form, from {trials} trials at each point.",
            "'scale', 'rows' and 'truth_rows' are the thesis's sigma, N and n_c.",
            f"a was infinite in {basic['infinite_share'].mean():.0%} of the basic form's fits to the identity "
            "structure. The estimate is then b times the identity, and 1/sqrt(a) is 0.",
        ],
        estimates=len(curves) * trials,
    )


def simulate(rng: np.random.Generator, structure: str, sweep: str, value: int, trials: int) -> pd.DataFrame:
    """Each method's averages at one point of a sweep, with the t test against the sample covariance."""
    setting = Setting(**{sweep: value})
    added, forms = STRUCTURES[structure]
    records = []
    for _ in range(trials):
        origin = rng.standard_normal((setting.truth_rows, len(added)))
        truth = setting.scale * (sample_covariance(origin) + np.diag(added))
        rows = rng.multivariate_normal(origin.mean(axis=0), truth, setting.rows, method="cholesky")
        sample = sample_covariance(rows)
        records.append({"method": SAMPLE, "error": np.sqrt(frobenius_loss(sample, truth))})
        records += [
            _figures_of_fit(HBCME(form=form).fit(rows), sample * (len(rows) - 1), truth) for form in forms
        ]

    by_method: Any = pd.DataFrame(records).groupby("method", sort=False)
    errors = {method: error.to_numpy() for method, error in by_method["error"]}
    tests = pd.DataFrame(
        [welch_test(errors[form], errors[SAMPLE]) for form in forms], list(forms), ["t", "critical_t"]
    )
    table = by_method.mean().assign(error_deviation=by_method["error"].std()).join(tests)
    return table.reset_index().assign(structure=structure, sweep=sweep, value=value)


def _figures_of_fit(fit: HBCME, scatter: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    return {
        "method": fit.form,
        "error": np.sqrt(frobenius_loss(fit.covariance_, truth)),
        "prior_error": np.sum(np.triu(fit.covariance_ - np.diag(fit.b_)) ** 2) / 2,
        "data_error": np.trace(np.linalg.solve(fit.covariance_, scatter)) / 2,
        "prior_spread": fit.a_**-0.5,
        "prior_mean": fit.b_.mean(),
        "infinite_share": float(np.isinf(fit.a_)),
    }


def _exponent(basic: pd.DataFrame, sweep: str, quantity: str) -> tuple[float, float]:
    """The slope of a quantity against a swept value on log scales, and its standard error."""
    points = basic.loc[(basic["sweep"] == sweep) & (basic[quantity] > 0)]
    if len(points) < 3:
        return np.nan, np.nan
    line: Any = stats.linregress(np.log(points["value"]), np.log(points[quantity]))
    return line.slope, line.stderr


def _exponents(basic: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (QUANTITIES[quantity], sweep, float(power), *_exponent(basic, sweep, quantity))
        for sweep, powers in PAPER_EXPONENTS.items()
        for quantity, power in powers.items()
    ]
    return pd.DataFrame(rows, columns=["quantity", "against", "paper", "ours", "standard_error"])


def _claims(curves: pd.DataFrame, exponents: pd.DataFrame) -> list[Claim]:
    wide: Any = curves.pivot(index=["structure", "sweep", "value"], columns="method").sort_index()
    error, significant = wide["error"], wide["t"] > wide["critical_t"]
    identity, diagonal = significant.loc["identity", "basic"], significant.loc["diagonal"]
    basic = curves.query("structure == 'identity' and method == 'basic'")
    at_nominal_rows = ["scale", "truth_rows"]
    return [
        tally("Identity: the basic form beats the sample", (error["basic"] < error[SAMPLE]).loc["identity"]),
        tally("Identity: significantly so at 20 rows", identity.loc[at_nominal_rows]),
        tally("Identity: significantly so below 40 rows", identity.loc["rows"].loc[:39]),
        tally("Identity: not significantly above 40 rows", ~identity.loc["rows"].loc[41:]),
        tally("Diagonal: the extended form is the best", error.loc["diagonal"].idxmin(axis=1) == "extended"),
        tally("Diagonal: it beats the sample significantly", diagonal["extended"]),
        tally("Diagonal: the basic form beats the sample", (error["basic"] < error[SAMPLE]).loc["diagonal"]),
        tally("Diagonal: significantly so at 20 rows", diagonal.loc[at_nominal_rows, "basic"]),
        tally("The exponents, within 0.1", (exponents["ours"] - exponents["paper"]).abs() < 0.1),
        tally(
            "E_C falls and a rises with truth_rows",
            [_exponent(basic, "truth_rows", quantity)[0] < 0 for quantity in ("prior_error", "prior_spread")],
        ),
    ]


def _figures(curves: pd.DataFrame, basic: pd.DataFrame) -> dict[str, Figure]:
    curves = curves.assign(case=curves["structure"] + ", against " + curves["sweep"])
    tests = curves.dropna(subset="t")
    critical = tests.query("method == 'basic'").assign(method="critical value", t=tests["critical_t"])
    shown = {quantity: label for quantity, label in QUANTITIES.items() if quantity != "error"}
    parts = basic.rename(columns=shown).melt(
        ["method", "sweep", "value"], list(shown.values()), "quantity", "mean"
    )
    parts = parts.assign(case=parts["quantity"] + " against " + parts["sweep"])
    return {
        "errors": line_panels(
            curves,
            x="value",
            y="error",
            panel="case",
            spread="error_deviation",
            title="Error, and its standard deviation",
        ),
        "t_statistics": line_panels(
            pd.concat([tests, critical]),
            x="value",
            y="t",
            panel="case",
            title="Is the sample's error larger?",
        ),
        "hyperparameters": line_panels(
            parts, x="value", y="mean", panel="case", title="The basic form's terms"
        ),
    }
