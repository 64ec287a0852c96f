"""What a flow hands back."""

from dataclasses import dataclass
from pathlib import Path

from .errors import CovpoolError


@dataclass(frozen=True)
class RunResult:
    path: Path
    computed: int = 0
    """Window-and-method estimates made by this call. The equal-weight baseline is not one."""
    reused: int = 0


class MethodsFailedError(CovpoolError):
    """The run was published without some of its methods."""

    def __init__(self, message: str, result: RunResult | None = None) -> None:
        super().__init__(message)
        self.result = result
