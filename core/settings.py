"""What every table of a strategy file has in common."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator

from .errors import suggest

BACKSLASH_REMEDY = "Write a path with /, or in single quotes."


def _resolve(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


def _refuse_slips(path: Any) -> Any:
    if path == "":  # It would mean every file in the strategy's folder.
        raise ValueError("the path is empty: name a file, or remove the key")
    if isinstance(path, str) and min(path) < " ":
        raise ValueError(f"{path!r} has a backslash that was read as an escape. {BACKSLASH_REMEDY}")
    return path


FilePath = Annotated[Path, BeforeValidator(_refuse_slips), AfterValidator(_resolve)]
"""A path that is relative to the strategy file."""


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys, suggesting the nearest name."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return values
