"""Errors that the command line shows as a short message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_CHOICES = 30


class CovpoolError(Exception):
    """A failure whose message names the cause. Exit status 1."""


class InputError(CovpoolError, ValueError):
    """A file or a setting that the user can fix. Exit status 2."""


class InfeasibleError(InputError):
    """No portfolio satisfies the limits."""


class EstimationError(CovpoolError, ValueError):
    """An estimator has no answer for the data that it was given."""


class SolverError(CovpoolError):
    """An optimiser failed, or its answer did not pass the final check."""


class SourceError(CovpoolError):
    """A download failed after its retries."""


class StoreError(CovpoolError):
    """The store cannot be read or written."""


class StaleDataError(CovpoolError):
    """The data are too old or too incomplete to trade on."""


class GuardError(CovpoolError):
    """A guard on turnover or forecast risk stopped a publication."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, whatever its case, or else lists the choices."""
    names = {choice.lower(): choice for choice in sorted(known)}
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from: {list_some(names.values(), _MOST_CHOICES)}."


def list_some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")
