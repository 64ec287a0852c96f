"""How a study is run: its size, seed and files, and the spreading of its jobs over cores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from ..core.digest import code_digest, digest
from ..core.progress import report_progress

_STAGE = "Cases"


@dataclass(frozen=True)
class Experiment:
    """The settings of one run of a study."""

    seed: int = 0
    quick: bool = False
    prices: tuple[Path, ...] = ()
    risk_free: Path | None = None
    workers: int | None = None
    """Processes. By default one for a quick run, and otherwise one per core."""

    def fingerprint(self) -> str:
        """A digest of all that the findings depend on: the size, the seed, the files and the code."""
        inputs = [_contents(path) for path in (*self.prices, self.risk_free) if path]
        studies = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
        return digest(self.seed, self.quick, inputs, code_digest(), *studies)

    def gather(self, job: Callable[..., pd.DataFrame], cases: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
        """The rows of `job(rng, *case)` for every case, in order.

        Each case has a random stream of its own and one BLAS thread, so the workers change nothing.
        """
        streams = np.random.default_rng(self.seed).spawn(len(cases))
        calls = [delayed(job)(rng, *case) for rng, case in zip(streams, cases, strict=True)]
        workers = self.workers or (1 if self.quick else -1)
        frames: list[Any] = []
        report_progress(_STAGE, 0, len(cases))
        with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
            for frame in Parallel(workers, return_as="generator")(calls):
                frames.append(frame)
                report_progress(_STAGE, len(frames), len(cases))
        return pd.concat(frames, ignore_index=True)


def _contents(path: Path) -> str:
    """A digest of a file, or of a folder with one file per ticker. Names count, since findings quote them."""
    files = [file for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    return digest(path.name, *(digest(file.name, np.fromfile(file, np.uint8)) for file in files))
