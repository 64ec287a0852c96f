"""The PRIAL and shrinkage-intensity curves of RCME (Hu 2003, section 5.1)."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..estimators.losses import frobenius_loss, squared_norm
from ..estimators.moments import sample_covariance
from ..estimators.rcme import lcme, rcme
from .experiment import Experiment
from .findings import Claim, Findings, tally
from .plots import line_panels
from .statistics import improvement

# The thesis does not state the eigenvalues for p = 5. Padding with ones fits its prose best.
SPECTRA = [(*leading, *ones) for ones in ((1,), (1, 1, 1)) for leading in ((2, 1.5), (10, 5), (100, 50))]
SHOWN_ROWS = (10, 50, 200)


def run(experiment: Experiment) -> Findings:
    sizes, trials = (SHOWN_ROWS, 100) if experiment.quick else (range(10, 201, 10), 1000)
    curves = experiment.gather(simulate, list(product(SPECTRA, sizes, [trials])))
    shown = curves.query("rows in @SHOWN_ROWS").assign(paper=np.nan).rename(columns={"prial": "ours"})
    return Findings(
        comparison=shown.filter(["eigenvalues", "rows", "method", "paper", "ours", "standard_error"]),
        claims=_claims(curves),
        tables={"curves": curves},
        figures={
            "prial": line_panels(
                curves, x="rows", y="prial", panel="eigenvalues", spread="standard_error", title="Figure 5-1"
            ),
            "intensity": line_panels(
                curves.query("method != 'LCME'"),
                x="rows",
                y="intensity",
                panel="eigenvalues",
                title="Figure 5-2",
            ),
        },
        notes=[
            f"Figures are PRIAL as a fraction, from {trials} trials each. The thesis prints only plots.",
            "The thesis does not state the eigenvalues for p = 5: they are padded with ones.",
        ],
        estimates=len(curves) * trials,
    )


def simulate(rng: np.random.Generator, spectrum: tuple[float, ...], rows: int, trials: int) -> pd.DataFrame:
    """One point of each curve. Every method commutes with rotations, so the truth can be diagonal."""
    truth, identity = np.diag(spectrum), np.eye(len(spectrum))
    draws = rng.standard_normal((trials, rows, len(spectrum))) * np.sqrt(spectrum)
    samples = np.array([sample_covariance(draw) for draw in draws])
    # The loss is quadratic in k, so the thesis's golden-section search has a closed form.
    best = np.sum((samples - truth) * (samples - identity), axis=(1, 2)) / squared_norm(samples - identity)
    best = np.clip(best, 0, 1)
    fits = {
        "RCME": zip(*map(rcme, draws), strict=True),
        "RCME, best k": (samples + best[:, None, None] * (identity - samples), best),
        "LCME": zip(*map(lcme, draws), strict=True),
    }
    baseline = frobenius_loss(samples, truth)
    points = pd.DataFrame(
        [
            (method, *improvement(frobenius_loss(estimates, truth), baseline), np.mean(intensities))
            for method, (estimates, intensities) in fits.items()
        ],
        columns=["method", "prial", "standard_error", "intensity"],
    )
    return points.assign(eigenvalues=_label(spectrum), dimension=len(spectrum), rows=rows)


def _label(spectrum: tuple[float, ...]) -> str:
    return ", ".join(map(str, spectrum))


def _claims(curves: pd.DataFrame) -> list[Claim]:
    wide: Any = curves.pivot(index=["rows", "eigenvalues"], columns="method")
    gain, intensity = wide["prial"], wide["intensity"]
    fewest, most = SHOWN_ROWS[0], SHOWN_ROWS[-1]
    excess = intensity["RCME"] - intensity["RCME, best k"]
    lcme_lead = (gain["LCME"] - gain["RCME"]).unstack()
    first = _label(SPECTRA[0])
    return [
        tally("All three estimators beat the sample covariance", gain > 0),
        tally("RCME with the best k has the largest PRIAL", gain.idxmax(axis=1) == "RCME, best k"),
        tally("PRIAL falls from 10 rows to 200", gain.loc[fewest] > gain.loc[most]),
        tally("LCME is ahead of RCME in the first case, below 80 rows", lcme_lead.loc[:79, first] > 0),
        tally(
            "In the other cases the two are about the same (within 0.02)",
            lcme_lead.drop(columns=first).abs() < 0.02,
        ),
        tally("Ledoit's k is too high at 10 rows", excess.loc[fewest] > 0),
        tally("Ledoit's k is too low at 200 rows", excess.loc[most] < 0),
    ]
