"""The one table of studies. It is light to import: a study's code loads only when it runs."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from ..core.errors import InputError, suggest

if TYPE_CHECKING:
    from .experiment import Experiment
    from .findings import Findings

SUMMARY_FILE = "summary.md"


@dataclass(frozen=True)
class Study:
    """An experiment of one of the papers."""

    name: str
    title: str
    prices: str | None = None
    """What the user's price file must hold. None for a simulation."""
    most_files: int = 0
    uses_risk_free: bool = False

    def check_inputs(self, file_count: int, *, has_risk_free: bool) -> None:
        """Refuse a missing file, and one that the study would ignore."""
        if self.prices is None and file_count:
            raise InputError(f"the study {self.name} simulates its own data: leave out --prices")
        if self.prices is not None and not 1 <= file_count <= self.most_files:
            raise InputError(f"the study {self.name} needs --prices FILE with {self.prices}")
        if has_risk_free and not self.uses_risk_free:
            raise InputError(f"the study {self.name} uses no risk-free rate: leave out --risk-free")

    def run(self, experiment: "Experiment") -> "Findings":
        """Run the module that has the study's name."""
        self.check_inputs(len(experiment.prices), has_risk_free=experiment.risk_free is not None)
        return import_module(f".{self.name.replace('-', '_')}", __package__).run(experiment)


STUDIES = {
    study.name: study
    for study in (
        Study("nmse", "Slides: the NMSE of LINPOOL with four classes of 300 variables"),
        Study(
            "hsi",
            "Slides: the realised risk of minimum-variance portfolios of Hang Seng stocks",
            prices="daily adjusted closes, once or twice: the slides use 45 Hang Seng stocks in 2010-2011 "
            "and 50 in 2016-2017",
            most_files=2,
        ),
        Study("prial", "Thesis, Figures 5-1 and 5-2: the PRIAL and shrinkage intensity of RCME"),
        Study("rls", "Thesis, Tables 5-1 and 5-2: shrinkage recursive least squares"),
        Study("hbcme", "Thesis, chapter 8: the error of HBCME in its basic and extended forms"),
        Study("simulated-portfolios", "Thesis, Table 9-1: mean-variance portfolios on simulated returns"),
        Study(
            "monthly-portfolios",
            "Thesis, Tables 9-2 and 9-3: mean-variance portfolios on monthly prices",
            prices="monthly adjusted closes, in one file: the thesis uses 68 S&P 500 stocks from 1980 to 2001",
            most_files=1,
            uses_risk_free=True,
        ),
    )
}


def find_study(name: str) -> Study:
    """The study with this name."""
    if name not in STUDIES:
        raise InputError(f"unknown study {name!r}. {suggest(name, STUDIES)}")
    return STUDIES[name]
