"""The docs say what the product does: examples run, links lead somewhere, nothing is left out."""

import json
import re
import shlex
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
import typer

import reelgraph
from reelgraph.cli import build_app
from reelgraph.methods.registry import METHODS
from tests.server.running import running

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SHOP = ROOT / "docs/shop.md"


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"(?<!<!-- not run -->\n)^```{language}\n(.*?)^```", read(page), re.M | re.S)


def steps_in(console):
    """Each command as its words, with the text that is shown under it."""
    found = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", console, re.M)
    return [(shlex.split(command.replace("\\\n", "")), shown) for command, shown in found]


def check_printed(run, words, shown):
    printed = [line.split() for line in (run.out + run.err).splitlines()]
    assert (run.code != 0) == shown.startswith("Error:"), (words, run.err)
    for line in shown.splitlines():
        assert line == "..." or line.split() in printed, (words, line, run.out + run.err)


def request_of(words):
    """The keywords for httpx of `curl [-X METHOD] URL [--json BODY]`."""
    (url,) = (word for word in words if word.startswith("localhost:8000/"))
    flags = dict(pairwise(words))
    body = json.loads(flags["--json"]) if "--json" in flags else None
    method = flags.get("-X", "GET" if body is None else "POST")
    return {"method": method, "url": url.removeprefix("localhost:8000"), "json": body}


def check_answer(response, shown):
    """The answer is the JSON shown, in which `...` stands for any part."""
    assert response.is_success != shown.startswith('{"error"'), response.text
    pattern = ".*".join(map(re.escape, "".join(shown.split()).split("...")))
    assert re.fullmatch(pattern, "".join(response.text.split())), (shown, response.text)


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join([*words, name])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REELGRAPH_DB", raising=False)
    return tmp_path


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p != SHOP and blocks(p, "python")], ids=lambda p: p.name
)
def test_python_examples_run(page, folder, cli):
    assert cli("demo", "--db", "reelgraph.db").code == 0

    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": __name__})


def test_the_tutorial_prints_what_it_shows(folder, cli, real_data):
    page = "docs/tutorial.md"
    (folder / "ml-latest-small").symlink_to(real_data / "ml-latest-small")
    (folder / "alice.csv").write_text(blocks(page, "csv")[0])
    steps = steps_in("".join(blocks(page, "console")))

    assert len(steps) > 10
    for words, shown in steps:
        check_printed(cli(*words[1:]), words, shown)
        if words[1] == "rate":
            time.sleep(1)  # as a person would; ratings in one second are equally new


def test_the_shop_tutorial_prints_and_serves_what_it_shows(folder, cli):
    names, served = {"__name__": __name__}, 0
    with ExitStack() as stack:
        for language, text in blocks(SHOP, "(python|console)"):
            if language == "python":
                exec(compile(text, SHOP.name, "exec"), names)
                continue
            for words, shown in steps_in(text):
                if words == ["reelgraph", "serve"]:
                    http = stack.enter_context(running("reelgraph.db")).http
                elif words[0] == "curl":
                    check_answer(http.request(**request_of(words)), shown)
                    served += 1
                else:
                    check_printed(cli(*words[1:]), words, shown)
    assert served > 3


def test_every_command_call_and_option_is_documented():
    reference, methods = read("docs/reference.md"), read("docs/methods.md")
    listed = list(commands(typer.main.get_command(build_app())))
    calls = [name for name in dir(reelgraph.Recommender) if not name.startswith("_")]
    names = {*METHODS, *(name for method in METHODS.values() for name in method.options())}

    assert "item hide" in listed
    assert [name for name in listed if f"`reelgraph {name}" not in reference] == []
    assert [name for name in calls if f"graph.{name}" not in reference] == []
    assert [name for name in names if f"`{name}" not in methods] == []


def test_each_command_can_be_loaded_alone():
    for name in typer.main.get_command(build_app()).commands:
        assert len(build_app(name).registered_groups) == 1, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(path), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
