"""`covpool study`: one of the papers' experiments. Heavy imports wait until it runs."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import DEFAULT_STORE, JsonOption, StoreOption

if TYPE_CHECKING:
    from ..studies.catalogue import Study
    from ..studies.experiment import Experiment

_MANIFEST = "manifest.json"


def study(
    name: Annotated[str | None, typer.Argument(help="The study. Leave it out to list them.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Few trials: seconds, but noisy figures.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="The seed of every random draw.")] = 0,
    prices: Annotated[
        list[Path] | None,
        typer.Option(exists=True, resolve_path=True, help="Adjusted closes, for a study on real stocks."),
    ] = None,
    risk_free: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, resolve_path=True, help="Risk-free rates.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes; by default one per core. They change no result.")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
) -> None:
    """Run one of the papers' experiments, and set its figures beside the paper's."""
    if name is None:
        _list_studies(as_json)
        return

    from ..studies.catalogue import find_study

    chosen = find_study(name)
    chosen.check_inputs(len(prices or ()), has_risk_free=risk_free is not None)

    from ..storage.folders import read_json
    from ..storage.runs import Store
    from ..studies.experiment import Experiment

    experiment = Experiment(seed, quick, tuple(prices or ()), risk_free, workers)
    run_name = f"{'quick' if quick else 'full'}-{experiment.fingerprint()[:12]}"
    folder = Store.created(store).root / "studies" / name / run_name
    reused = folder.is_dir()
    if not reused:
        _run_and_publish(chosen, experiment, folder)
    if as_json:
        estimates = read_json(folder / _MANIFEST)["estimates"]
        counts = {"computed": 0, "reused": estimates} if reused else {"computed": estimates, "reused": 0}
        typer.echo(json.dumps({"path": str(folder), **counts}))
    else:
        _show(folder)


def _list_studies(as_json: bool) -> None:
    from ..studies.catalogue import STUDIES

    if as_json:
        typer.echo(json.dumps({"studies": {name: entry.title for name, entry in STUDIES.items()}}))
        return
    for name, entry in STUDIES.items():
        typer.echo(f"{name:<22}{entry.title}{' (needs --prices)' if entry.prices else ''}")


def _run_and_publish(chosen: "Study", experiment: "Experiment", folder: Path) -> None:
    from importlib.metadata import version

    from ..storage.folders import publishing, write_json
    from .output import progress_bars

    # The folder is opened first, so that a store that cannot be written fails before the work.
    with publishing(folder) as draft, progress_bars():
        findings = chosen.run(experiment)
        findings.write(draft, chosen.title)
        manifest = {
            "study": chosen.name,
            "seed": experiment.seed,
            "quick": experiment.quick,
            "prices": [path.name for path in experiment.prices],
            "risk_free": experiment.risk_free and experiment.risk_free.name,
            "estimates": findings.estimates,
            "version": version("covpool"),
        }
        write_json(draft / _MANIFEST, manifest)


def _show(folder: Path) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    from ..studies.catalogue import SUMMARY_FILE

    Console().print(Markdown((folder / SUMMARY_FILE).read_text(encoding="utf-8")))
    typer.echo(f"\nTables and plots: {folder}")
