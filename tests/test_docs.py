"""Runs what the pages show, and follows their links."""

import doctest
import os
import pkgutil
import re
import subprocess
from importlib import import_module
from pathlib import Path

import contradiv
import pytest
from conftest import PROGRAMS

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
DATA = os.environ.get("CONTRADIV_DOCS_DATA")


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """Those with a capitalised placeholder are synopses."""
    lines = re.findall(r"^    ((?:contradiv|mpiexec) .*)", page.read_text().replace("\\\n", ""), re.MULTILINE)
    return [line for line in lines if not re.search(r" [A-Z]{3,}\b", line.split("#")[0])]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run_as_written(page, tmp_path):
    for file in Path(DATA).resolve().iterdir() if DATA else []:
        (tmp_path / file.name).symlink_to(file)
    environment = os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    for line in commands(page):
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
        lacks_data = not DATA and "No such file" in done.stderr
        assert done.returncode == 0 or lacks_data, f"{line}: {done.stderr}"


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(fenced(ROOT / "docs/python.md", "python")), names)
    assert names["fit"].reliable and names["fit"].log_likelihood > names["fit"].independent_log_likelihood + 1


def test_the_examples_in_docstrings_run():
    modules = [import_module(module.name) for module in pkgutil.iter_modules(contradiv.__path__, "contradiv.")]
    results = [doctest.testmod(module) for module in [contradiv, *modules]]
    assert sum(result.attempted for result in results) > 10 and not any(result.failed for result in results)


def test_the_guide_to_new_families_quotes_its_example():
    example = " ".join((ROOT / "crates/contradiv/examples/own_expert.rs").read_text().split())
    quotes = fenced(ROOT / "docs/adding-a-family.md", "rust")
    assert quotes and all(" ".join(quote.split()) in example for quote in quotes)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text()
    defined = dict(re.findall(r"^\[(`.+`)\]: (.+)", text, re.MULTILINE))
    assert not set(re.findall(r"\[(`[^`]+`)\](?!\()", text)) - set(defined), "these links have no definition"
    for link in [*re.findall(r'(?:\]\(|src=")(?!https://)([^)"]+)', text), *defined.values()]:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link
