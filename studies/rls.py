"""Shrinkage recursive least squares against plain RLS (Hu 2003, Tables 5-1 and 5-2)."""

from itertools import product
from typing import cast

import numpy as np
import pandas as pd

from ..estimators.recursive_core import FilterSettings, FilterState, Variant, advance
from .experiment import Experiment
from .findings import Claim, Findings, tally
from .plots import line_panels
from .statistics import improvement

PARAMETERS = {"5-1": (0.6, 4, 1, 2, 3, 4), "5-2": (0.6, 0.4, 0.1, 0.2, 0.3, 0.4)}
METHODS = ("JSRLS", "JSLRLS", "SRLS")
STEPS = 1000
WINDOWS = {"Initial": slice(14, 45), "Final": slice(969, 1000), "Total": slice(14, 1000)}
# The thesis does not say how often the noise on the parameters is drawn.
READINGS = ("each step", "each trial")
PAPER = {
    ("5-1", 0.95): [(0.0010, 0.0024, 0.0035), (0.0009, 0.0020, 0.0025), (0.0011, 0.0029, 0.0044)],
    ("5-1", 1.0): [(0.0008, 0.0017, 0.0034), (0.0004, 0.0012, 0.0467), (0.0005, 0.0015, 0.0134)],
    ("5-2", 0.95): [(0.0187, 0.0305, 0.0321), (0.0117, 0.0155, 0.0195), (0.0135, 0.0194, 0.0220)],
    ("5-2", 1.0): [(0.0121, 0.0211, 0.0306), (0.0001, 0.0002, 0.0004), (0.0018, 0.0034, 0.0042)],
}
"""By table and forgetting: a row for each of WINDOWS, a column for each of METHODS."""

_CASE = ["parameter_noise", "table", "forgetting"]
_CURVE_STEPS = 25


def run(experiment: Experiment) -> Findings:
    readings, trials = (READINGS[:1], 8) if experiment.quick else (READINGS, 750)
    cases = [(reading, *table, trials) for reading, table in product(readings, PAPER)]
    gains = experiment.gather(simulate, cases)
    comparison = gains.dropna(subset="window").filter(
        [*_CASE, "window", "method", "paper", "ours", "standard_error"]
    )
    curves = gains.dropna(subset="step").filter([*_CASE, "step", "method", "ours", "standard_error"])
    curves = curves.rename(columns={"ours": "improvement"})
    headings = [f"Table {t}, forgetting {f:g}, noise {r}" for r, t, f in curves[_CASE].to_numpy()]
    figure = line_panels(
        curves.assign(case=headings),
        x="step",
        y="improvement",
        panel="case",
        spread="standard_error",
        title="Relative improvement in squared error over RLS",
        columns=2,
    )
    return Findings(
        comparison=comparison,
        claims=[claim for reading in readings for claim in _claims(comparison, reading)],
        tables={"curves": curves},
        figures={"improvement": figure},
        notes=[
            f"Figures are the relative improvement in squared error over RLS, from {trials} trials each.",
            "The thesis states neither the input, which is standard normal here, nor how often the parameters' "
            "noise is drawn. 'Each trial' is the plain reading. 'Each step' was chosen after seeing the "
            "tables, as the closest of 42 readings, so its agreement is no independent evidence.",
        ],
        estimates=len(cases) * trials * (len(METHODS) + 1),
    )


def simulate(
    rng: np.random.Generator, reading: str, table: str, forgetting: float, trials: int
) -> pd.DataFrame:
    """Each method's gain over RLS in the tables' windows, and in short spans of steps for the plot."""
    system = _arx_system(rng, np.array(PARAMETERS[table]), trials, redraw=reading == "each step")
    baseline = _squared_errors(*system, FilterSettings("rls", forgetting))
    rows = []
    for column, method in enumerate(METHODS):
        errors = _squared_errors(*system, FilterSettings(cast(Variant, method.lower()), forgetting))
        spans = [
            ({"window": window, "paper": printed[column]}, steps)
            for (window, steps), printed in zip(WINDOWS.items(), PAPER[table, forgetting], strict=True)
        ] + [({"step": end}, slice(end - _CURVE_STEPS, end)) for end in range(40, STEPS + 1, _CURVE_STEPS)]
        for labels, steps in spans:
            gain, error = improvement(errors[steps].sum(axis=0), baseline[steps].sum(axis=0))
            rows.append({"method": method, **labels, "ours": gain, "standard_error": error})
    return pd.DataFrame(rows).assign(parameter_noise=reading, table=table, forgetting=forgetting)


def _arx_system(
    rng: np.random.Generator, nominal: np.ndarray, trials: int, *, redraw: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Regressors, outputs and true parameters of equation 5-2, by step and trial."""
    shape = (STEPS, trials, len(nominal))
    parameters = nominal + rng.normal(scale=0.1, size=shape if redraw else shape[1:])
    if not redraw:
        # One draw in 30,000 would make the system explode.
        parameters[:, 0] = np.minimum(parameters[:, 0], 0.99)
    parameters = np.broadcast_to(parameters, shape)
    inputs, outputs = rng.standard_normal(shape[:2]), rng.normal(scale=0.5, size=shape[:2])
    regressors = np.zeros(shape)
    for step in range(1, STEPS):
        regressors[step] = np.column_stack(
            [outputs[step - 1], inputs[step - 1], regressors[step - 1, :, 1:-1]]
        )
        outputs[step] += np.vecdot(regressors[step], parameters[step])
    return regressors, outputs, parameters


def _squared_errors(
    regressors: np.ndarray, outputs: np.ndarray, parameters: np.ndarray, settings: FilterSettings
) -> np.ndarray:
    state = FilterState.start(np.zeros(regressors.shape[1:]))
    errors = np.empty(outputs.shape)
    for step in range(STEPS):
        state = advance(state, regressors[step], outputs[step], settings)
        errors[step] = np.sum((state.estimate - parameters[step]) ** 2, axis=-1)
    return errors


def _claims(comparison: pd.DataFrame, reading: str) -> list[Claim]:
    cells = comparison.set_index("parameter_noise").loc[[reading]]
    gain = cells.pivot(index=["table", "forgetting", "window"], columns="method", values="ours")
    claims = {
        "Each method beats RLS": gain > 0,
        "SRLS beats JSLRLS, which beats JSRLS": (gain["SRLS"] > gain["JSLRLS"])
        & (gain["JSLRLS"] > gain["JSRLS"]),
        "The gain is larger near the origin": gain.loc["5-2"] > gain.loc["5-1"],
        # The printed figure is as noisy as ours, and rounded.
        "The printed figure, within three standard errors of the gap": (
            (cells["ours"] - cells["paper"]).abs() < 3 * np.sqrt(2) * cells["standard_error"] + 0.00005
        ),
    }
    return [tally(f"{claim} (noise {reading})", holds) for claim, holds in claims.items()]
