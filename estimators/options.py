"""Checks of an estimator's options against the annotations of its constructor."""

from functools import cache
from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator

from ..core.errors import InputError, suggest

Fraction = Annotated[float, Field(ge=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Seed = Annotated[int, Field(ge=0)]

_STRICT = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)


@cache
def _validators(estimator_class: type) -> dict[str, TypeAdapter[Any]]:
    hints = get_type_hints(estimator_class.__init__, include_extras=True)
    return {name: TypeAdapter(hint, config=_STRICT) for name, hint in hints.items() if name != "return"}


def _plain(value: Any) -> Any:
    """NumPy scalars come from parameter grids, and lists from TOML."""
    if isinstance(value, np.generic):
        return value.item()
    return tuple(value) if isinstance(value, list) else value


def check_options(estimator: BaseEstimator) -> None:
    """Raise InputError for the first option whose value does not fit its annotation."""
    for name, validator in _validators(type(estimator)).items():
        value = getattr(estimator, name, None)
        try:
            validator.validate_python(_plain(value))
        except ValidationError as error:
            problems = error.errors()
            choices = [problem for problem in problems if problem["type"] == "literal_error"]
            problem = (choices or problems)[0]
            reason = problem["msg"].replace("Input should", "It should") + "."
            if problem["type"] == "sequence_str":
                reason = "It should be a list."
            elif choices and isinstance(problem["input"], str):
                known = problem.get("ctx", {})["expected"].split("'")[1::2]
                reason = suggest(problem["input"], known)
            raise InputError(
                f"{type(estimator).__name__}: option {name} = {value!r} is not valid. {reason}"
            ) from None
