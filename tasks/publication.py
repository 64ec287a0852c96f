"""Tasks that write a run to the store and show it in Prefect."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from prefect import task
from prefect.cache_policies import NO_CACHE

from ..core.errors import CovpoolError
from ..core.result import MethodsFailedError, RunResult
from ..portfolio.methods import Method
from ..portfolio.plan import Plan
from ..risk.report import render_report
from ..storage.manifest import RunIdentity
from ..storage.runs import Run, Store
from .artifacts import publish_data_quality, publish_run
from .estimation import Walks
from .opaque import Opaque

Tables = dict[str, pd.DataFrame]


def publish_results(
    identity: RunIdentity,
    store: Store,
    plan: Plan,
    traded: Method,
    walks: Walks,
    tables: Tables,
    texts: Mapping[str, str] | None = None,
    **facts: Any,
) -> Run:
    """Publish a backfill or a rebalance with its report. `facts` join the manifest."""
    run, market = identity.run(store, walks.failures), plan.panel.market
    manifest = identity.manifest(
        run,
        market,
        traded_method=traded.label,
        methods=list(walks.tracks),
        failures=walks.failures,
        estimates=walks.computed + walks.reused,
        notes=[*market.notes, *plan.notes],
        **({"previous_run": None, "starting_point": "cash", "orders": None} | facts),
    )
    write_run(
        Opaque((run, manifest, tables, {"report.html": render_report(manifest, tables), **(texts or {})}))
    )
    publish_data_quality(identity.strategy.name, tables["data_issues"])
    publish_run(manifest, tables)
    return run


@task(name="publish", cache_policy=NO_CACHE, persist_result=False)
def write_run(contents: Opaque[tuple[Run, dict[str, Any], Tables, dict[str, str]]]) -> None:
    run, manifest, tables, texts = contents.take()
    run.publish(manifest, tables, texts)


def refuse_total_failure(plan: Plan, walks: Walks) -> None:
    """The baseline alone is no result."""
    if walks.failures and not any(
        method.estimator is not None and method.label in walks.tracks for method in plan.methods
    ):
        raise CovpoolError(
            "Nothing was published, as every method failed.\n  " + "\n  ".join(walks.failures.values())
        )


def conclude(run: Run, walks: Walks | None = None) -> RunResult:
    """The flow's result, or an error that carries it if some methods failed. No `walks` means a repeated run."""
    if walks is None:
        return RunResult(run.path, reused=run.manifest["estimates"])
    result = RunResult(run.path, walks.computed, walks.reused)
    if walks.failures:
        lines = "\n  ".join(walks.failures.values())
        raise MethodsFailedError(f"The run was published without the methods that failed:\n  {lines}", result)
    return result
