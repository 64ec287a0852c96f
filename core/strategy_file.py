"""Reading a strategy from TOML, with mistakes reported in the file's own terms."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from .errors import InputError
from .settings import BACKSLASH_REMEDY, Settings
from .strategy import CACHE_FOLDER, Strategy

READY_STRATEGIES = {
    name: Path(__file__).parents[1] / "deployments" / f"{name}.toml" for name in ("sp500", "hsi")
}

Overrides = dict[str, Any]
SettingsT = TypeVar("SettingsT", bound=Settings)

_PLAIN_RULES = {
    "every": "use 'month', 'week' or a whole number of trading days",
    "string_pattern_mismatch": "use letters, digits, spaces and . _ + -, starting with a letter or digit",
}


def load_strategy(source: str | Path | None, overrides: Overrides | None = None) -> Strategy:
    """The strategy in a TOML file, or the ready one named `sp500` or `hsi`, or with None the defaults.

    `overrides` replace settings by their dotted names, such as "estimation.window".
    """
    path = None if source is None else READY_STRATEGIES.get(str(source), Path(source).expanduser())
    values = {} if path is None else {"name": name_after(path), **read_toml(path)}
    for name, value in (overrides or {}).items():
        table, _, key = name.rpartition(".")
        target = values.setdefault(table, {}) if table else values
        if isinstance(target, dict):
            target[key] = value
    if path is None:
        return parse_settings(Strategy, values)
    return parse_settings(Strategy, values, path.parent, origin=path.name)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the strategy {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not a TOML strategy in UTF-8. For prices, use --prices.") from None
    except tomllib.TOMLDecodeError as error:
        remedy = f" {BACKSLASH_REMEDY}" if re.search("Unescaped|hex value", str(error)) else ""
        raise InputError(f"{path.name} is not valid TOML: {error}.{remedy}") from None


def name_after(path: Path) -> str:
    """A strategy's name, made from a file's."""
    stem = re.sub(r"(?i)(\.(toml|csv|tsv|txt|xlsx|parquet|pq|gz))+$", "", path.name)
    name = re.sub(r"[^\w-]+", "-", stem).strip("-")[:100]
    return "strategy" if name.lower() in ("", CACHE_FOLDER) else name


def parse_settings(
    model: type[SettingsT], values: dict[str, Any], folder: Path = Path(), origin: str = "Settings"
) -> SettingsT:
    """Validated settings, with their paths taken relative to `folder`."""
    try:
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem) for problem in _causes(error))
        raise InputError(f"{origin}: " + "\n  ".join(problems)) from None


def _causes(error: ValidationError) -> list[Any]:
    """A list whose entries are all wrong is also reported as too short, which would only confuse."""
    return [problem for problem in error.errors() if problem["type"] != "too_short" or not problem["input"]]


def _describe(problem: Any) -> str:
    # Pydantic adds the branch of a union, such as "literal[...]", to the location.
    keys = [str(key) for key in problem["loc"] if not re.search(r"\[|^constrained-", str(key))]
    place = ".".join(keys)
    if ticker := _dotted_ticker(keys, problem["input"]):
        return f'in [{".".join(keys[:-1])}], a ticker with a dot needs quotes: "{ticker}"'
    if problem["type"] == "value_error":
        return (f"in [{place}], " if place else "") + str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return f"{place} is missing"
    rule = _PLAIN_RULES.get(keys[-1] if keys else "") or _PLAIN_RULES.get(problem["type"]) or problem["msg"]
    return f"{place} = {problem['input']!r}: {rule}"


def _dotted_ticker(keys: list[str], value: Any) -> str | None:
    """TOML reads the bare key 0700.HK as a table 0700 with a key HK."""
    if keys[-2:-1] not in (["aliases"], ["bounds"]) or not isinstance(value, dict):
        return None
    return next((f"{keys[-1]}.{suffix}" for suffix in value if suffix.isupper() and len(suffix) <= 2), None)
