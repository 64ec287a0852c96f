"""Short summaries of a run's long records: diagnostics, events, limits, exclusions and data issues."""

import pandas as pd


def summarise_findings(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """One small table for each record, by file name."""
    return {
        "diagnostic_summary": _summarise_diagnostics(tables["diagnostics"]),
        "event_summary": _count(tables["events"], ["method", "kind"], "as_of", example=("detail", "last")),
        "limit_summary": _count(tables["binding_limits"], ["method", "limit"], "as_of"),
        "exclusion_summary": _count(tables["exclusions"], ["reason"], "as_of", tickers=("ticker", "nunique")),
        "issue_summary": _count(
            tables["data_issues"], ["check", "action"], "date", tickers=("ticker", "nunique")
        ),
    }


def _count(table: pd.DataFrame, keys: list[str], date: str, **more: tuple[str, str]) -> pd.DataFrame:
    counts = table.groupby(keys, as_index=False, dropna=False).agg(
        rows=(date, "size"), dates=(date, "nunique"), first=(date, "min"), last=(date, "max"), **more
    )
    return pd.DataFrame(counts).sort_values("rows", ascending=False, kind="stable", ignore_index=True)


def _summarise_diagnostics(diagnostics: pd.DataFrame) -> pd.DataFrame:
    groups = diagnostics.astype({"value": float}).groupby(["method", "name", "item"], as_index=False)
    return pd.DataFrame(
        groups.agg(
            rows=("value", "size"), mean=("value", "mean"), low=("value", "min"), high=("value", "max")
        )
    )
