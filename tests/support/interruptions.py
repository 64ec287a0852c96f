"""An estimator that signals its own process in the middle of a run."""

import os
from pathlib import Path

import numpy as np

FOLDER_VARIABLE = "INTERRUPTIONS"
NAME = f"{__name__}:Interrupting"
PYTHONPATH = Path(__file__).parents[1]


def plan_interruption(folder, day, signal):
    """The first fit of the window that ends on `day` will send `signal` to its process."""
    (folder / f"{day:%Y-%m-%d}").write_text(str(int(signal)))


class Interrupting:
    def fit(self, returns):
        plan = Path(os.environ.get(FOLDER_VARIABLE, os.devnull), f"{returns.index[-1]:%Y-%m-%d}")
        if plan.exists():
            signal = int(plan.read_text())
            plan.unlink()
            os.kill(os.getpid(), signal)
        sample = np.cov(returns.to_numpy(), rowvar=False)
        self.covariance_ = (sample + np.diag(np.diag(sample))) / 2
        return self
