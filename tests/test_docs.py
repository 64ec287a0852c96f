"""The manual's examples work, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

from covpool.core.strategy import Strategy
from covpool.core.strategy_file import parse_settings
from covpool.portfolio.methods import build_estimator

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(blocks(page, "python"))
    if "covpool.flows" in code:
        request.getfixturevalue("prefect_api")
    exec(compile(code, page.name, "exec"), {"__name__": "example"})


@pages_with("toml")
def test_strategy_examples_are_valid(page):
    for text in blocks(page, "toml"):
        strategy = parse_settings(Strategy, {"name": "example", "market": "sp500"} | tomllib.loads(text))
        for method in strategy.estimation.chosen:
            if ":" not in method.name:
                build_estimator(method.name, method.options)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()) for page in PAGES}
    assert not [
        (page.name, link) for page in PAGES for link in links[page] if not (page.parent / link).exists()
    ]
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links[PAGES[0]])
