"""Plugins as their authors and users meet them: installed, and sometimes broken."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from lgo_dsl.expression.probing import connective
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_text

RANGES = "data random(60)\ninput u in 1..3\ninput v in 1..3\n"
EXAMPLE = ROOT / "examples" / "lgo-dsl-curves"
ENZYME = """
    use curves
    data random(200) { noise = 0.01 }
    input t: [h] in 0..72
    input s: [mmol/L] in 0.1..20
    target y: [U] = 12 [U] * s / (s + 2.5 [mmol/L]) + 2 [U] * cos(2 * pi * (t - 17 [h]) / 1 [day])
    param top
    param swing
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which pip has installed the example."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLE, folder / "source")  # pip builds where the source lies.
    offline = "--no-index", "--no-deps", "--no-build-isolation"
    install = "-m", "pip", "install", "-q", *offline, "--target", folder / "site", source
    subprocess.run([sys.executable, *install], check=True)
    return folder / "site"


@pytest.mark.parametrize(
    "keys",
    [
        "formula = top * saturation(s) + swing * cycle(t)",
        "search = evolve; operators = +, *, cycle, saturation; max_size = 20; evaluations = 30000",
    ],
)
def test_an_installed_plugin_gives_its_parameters_in_natural_units(user, site, keys):
    with pytest.MonkeyPatch.context() as installed:
        installed.syspath_prepend(site)
        fitted = user.run(ENZYME + f"model m {{ {keys}; seeds = 1; test = 0 }}")
    tree = fitted.equation["tree"]
    period, peak = tree[tree.index("cycle") - 2 : tree.index("cycle")]
    half = tree[tree.index("saturation") - 1]
    assert (period["number"], period["unit"]) == (pytest.approx(24, rel=0.002), "h")
    # A peak repeats with the period, and is a trough under a negative factor.
    assert (peak["number"] % 12, peak["unit"]) == (pytest.approx(5, abs=0.2), "h")
    assert (half["number"], half["unit"]) == (pytest.approx(2.5, rel=0.02), "mmol/L")
    # The run holds the bodies, so it opens where the plugin is not installed.
    assert "cycle" not in user.output("plugins")
    assert user.predict(fitted, user.table({"t": [17], "s": [2.5]})) == pytest.approx([8], abs=0.05)


def test_the_example_passes_its_own_test(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    runpy.run_path(EXAMPLE / "test_curves.py")["test_the_operators_keep_the_contract"]()


def test_the_tutorial_shows_the_example():
    manual = (ROOT / "docs" / "jobs" / "plugin.md").read_text("utf-8")
    for name in ("lgo_dsl_curves.py", "pyproject.toml", "test_curves.py"):
        assert (EXAMPLE / name).read_text("utf-8") in manual


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import absent_library", "No module named 'absent_library'"),
        ("raise SystemExit('no licence')", "no licence"),
        ("def f(:", "SyntaxError"),
        ("x = 1", "defines no operator"),
    ],
)
def test_a_broken_plugin_is_named_and_stops_only_the_specs_that_use_it(
    user, monkeypatch, code, cause
):
    module = f"broken_{len(code)}"
    (user.folder / "broken-1.dist-info").mkdir()
    user.write("broken-1.dist-info/METADATA", "Name: broken\nVersion: 1\n")
    user.write("broken-1.dist-info/entry_points.txt", f"[lgo_dsl.plugins]\nbroken = {module}\n")
    user.write(f"{module}.py", code)
    monkeypatch.syspath_prepend(user.folder)
    spec = "data grid(5)\ninput x in 1..2\ntarget y = x\nmodel m { formula = x; seeds = 1 }"
    assert user.predict(user.run(spec), user.table({"x": [3]})) == [3]
    listed = user.command("plugins")
    assert (listed.status, "lgo_hard" in listed.out) == (0, True)
    for message in (listed.err, user.refusal(f"use broken\n{spec}")):
        assert "the plugin 'broken'" in message
        assert cause in message


@pytest.mark.parametrize(
    ("body", "logic"),
    [
        ("p * q", "and"),
        ("min(p, q)", "and"),
        ("p + q - p * q", "or"),
        ("sqrt(p * q)", None),
        ("p * q * q", None),
        ("(p + q) / (1 + p * q)", None),
    ],
)
def test_only_the_logic_of_gates_is_taken_for_it(body, logic):
    spec = f"{RANGES}target y = u\nprimitive f(p, q) = {body}\nmodel m {{ operators = f }}"
    (model,) = open_text(spec, Path("s.lgo"), Plugins([]), None, ())[0].models
    assert connective(model.operators[0]) == logic


def test_a_law_is_found_with_an_operator_that_is_and_on_0_and_1(user):
    spec = f"{RANGES}primitive f(p, q) = p * q * exp(1 - q)\ntarget y = f(u, v)\n"
    fitted = user.run(spec + "model m { search = laws; operators = +, f; seeds = 1; test = 0 }")
    assert fitted.equation["text"] == "f(u, v)"


@pytest.mark.parametrize("name", ["sqrt", "log", "lgo_hard"])
def test_a_primitive_may_not_hide_what_a_search_writes(user, name):
    spec = f"use lgo\n{RANGES}target y = u\nprimitive {name}(x) = x * x\n"
    assert f"hides the built-in {name}" in user.refusal(spec + "model m { }")
    user.output("check", user.write("spec.lgo", f"{spec}model m {{ formula = {name}(u) }}"))
