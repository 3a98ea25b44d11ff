import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

RUNS = Path(__file__).parent / "runs"
EXTRA = Path(__file__).parent / "plugins" / "extra.py"
LINE = "data grid(9)\ninput x in 0..8\ntarget y = 2 * x\nmodel m { formula = 2 * x }\n"
COMMAND = [sys.executable, "-m", "lgo_dsl"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "jax", "sympy", "pint", "lark"}),
        (["check", ROOT / "specs" / "icu.lgo"], {"jax", "sympy", "sklearn", "scipy.special"}),
        (["run", "line.lgo"], {"jax", "sympy", "sklearn", "pint", "scipy.stats"}),
    ],
)
def test_quick_commands_import_nothing_slow(arguments, unwanted, tmp_path):
    (tmp_path / "line.lgo").write_text(LINE)
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not unwanted & imported


def test_a_run_whose_reader_has_left_still_writes_its_report(tmp_path):
    (tmp_path / "line.lgo").write_text(LINE)
    command = [sys.executable, "-u", *COMMAND[1:], "run", "line.lgo", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.close()
    assert (tmp_path / "out" / "report.html").exists()
    assert not (tmp_path / "out" / "checkpoint").exists()


def test_results_are_never_overwritten_unless_forced(user):
    user.write("line.lgo", LINE.replace(" }", "; seeds = 1; test = 0 }"))
    for folder in ("line", "line-2"):
        assert user.output("run", "line.lgo").endswith(f"{Path('runs', folder)}\n")
    saved = user.folder / "runs" / "line"
    assert sorted(path.name for path in saved.iterdir()) == [
        "equation.tex",
        "figures",
        "report.html",
        "result.json",
        "spec.lgo",
    ]
    refused = user.command("run", "line.lgo", "--out", saved, "--set", "formula=x")
    assert (refused.status, "--force" in refused.err) == (2, True)
    assert user.output("export", saved, "--format", "sympy") == "2 * x\n"
    user.output("run", "line.lgo", "--out", saved, "--set", "formula=x", "--force")
    assert user.output("export", saved, "--format", "sympy") == "x\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run absent.lgo", "cannot read absent.lgo"),
        ("run .", "cannot read ."),
        ("run two.lgo --set seeds", "KEY=VALUE"),
        ("run two.lgo --set sedes=1", "--set:1:1: error: unknown key 'sedes'"),
        ("run two.lgo --data absent.csv", "cannot read absent.csv"),
        ("run two.lgo --out two.lgo/x", "cannot write"),
        ("run two.lgo --plugin broken.py", "'broken' failed to load: TypeError: argument x of f"),
        ("export run0 --format latex", "--model: m, n"),
        ("export run0 --format latex --model z", "no model 'z'"),
        ("export run0 --format latek --model m", "did you mean 'latex'"),
        ("export run0 --format latex --model m --size 2", "the sizes are: 3"),
        ("predict . two.lgo", "expected a run folder"),
        ("predict two.lgo two.lgo", "is damaged"),
    ],
)
def test_a_bad_command_gets_its_cause_and_status_2(user, arguments, cause):
    user.run(user.folder / user.write("two.lgo", LINE + "model n { formula = x }"))
    user.write("broken.py", "from lgo_dsl.plugin import operator\n@operator\ndef f(x): return x")
    outcome = user.command(*arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_another_size_can_be_taken_from_the_front(user):
    spec = "use lgo\ndata grid(12)\ninput a in 0..11\ninput b in 0..11\n"
    fitted = user.run(spec + "target y = 4 * (a > 5) + (b > 5)\nmodel m { search = gates }")
    table = user.table({"a": [0, 9], "b": [9, 9]})
    assert user.predict(fitted, table) == pytest.approx([1, 5])
    assert user.predict(fitted, table, "--size", 10) == pytest.approx([0.5, 4.5])


def test_an_operator_without_a_body_needs_its_plugin_and_is_refused_by_name(user):
    fitted = user.run(LINE.replace("= 2 * x }", "= bessel(x) }"), "--plugin", EXTRA)
    assert "'bessel'" in user.command("export", fitted.folder, "--format", "sympy").err
    refused = user.command("--plugin", EXTRA, "export", fitted.folder, "--format", "python")
    assert (refused.status, "'bessel' has no body" in refused.err) == (2, True)


def test_plugins_lists_types_and_unit_rules(user):
    lines = [
        " ".join(line.split()) for line in user.output("plugins", "--plugin", EXTRA).splitlines()
    ]
    assert "peak(x: Feat, b: Thr, w: Pos) [x], [x], [x] → 1 A bell around b." in lines
    assert any(
        line.startswith("lgo_soft(x: Feat, a: Pos, b: Thr) [x], 1/[x], [x] → [x]") for line in lines
    )


def test_the_same_seed_gives_the_same_equation_in_another_process(user, monkeypatch):
    spec = ROOT / "specs" / "icu.lgo"
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    keys = "--set=seeds=4", "--set=test=0"
    subprocess.run([*COMMAND, "run", spec, "--out", "other", *keys], check=True)
    other = json.loads(Path("other/result.json").read_text("utf-8"))["models"][0]
    assert user.run(spec, *keys).model["front"] == other["front"]


def test_an_interrupt_ends_with_status_130(user):
    spec = (
        "use lgo\ndata random(999)\ninput x in -1..1\ntarget y = log(x)\nmodel m { seeds = 1..999 }"
    )
    # A process inherits an ignored SIGINT, as under nohup.
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", f"{restore}; from lgo_dsl.cli.app import main; main()"]
    command += ["run", user.write("long.lgo", spec)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "rows were dropped" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130


@pytest.mark.parametrize("folder", sorted(RUNS.iterdir()), ids=lambda path: path.name)
def test_a_run_of_every_released_format_opens_from_its_result_alone(user, folder):
    shutil.copy(folder / "result.json", "result.json")
    dose, grams, celsius = np.array([[30.0, 5], [80e3, 50e3], [39, 36]])
    table = user.table({"Dose": dose, "weight": grams, "T": celsius, "site": ["ward", "home"]})
    exposure = dose / grams * 1e3
    expected = 90 / (1 + (0.2 / exposure) ** 2) + np.array([5, 0])
    lines = user.output("predict", ".", table, "--model", "given").split()[1:]
    assert [float(line.strip(",")) for line in lines] == pytest.approx(expected)
    for name in ("latex", "sympy", "python"):
        assert "T" in user.output("export", ".", "--format", name, "--model", "found")


def paths_in(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [path] + [each for key, child in children for each in paths_in(child, (*path, key))]


SAMPLE = (RUNS / "format-1" / "result.json").read_text("utf-8")
JUNK = [None, -1, 1e308, "", "T", "+", "m", [], {}, [{"input": "site"}], {"number": 1}, True]
READERS = ["predict . data.csv", "audit .", "audit . --anchors new.lgo"]
READERS += [f"export . --format {name}" for name in ("python", "rules")]


@settings(max_examples=200)
@given(
    st.sampled_from(paths_in(json.loads(SAMPLE))[1:]),
    st.sampled_from(JUNK),
    st.sampled_from(READERS),
)
def test_a_damaged_result_is_read_or_refused_without_a_traceback(user, path, junk, command):
    document = parent = json.loads(SAMPLE)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = junk
    user.write("result.json", json.dumps(document))
    user.table({"Dose": [1], "weight": [1], "T": [1], "site": ["ward"]})
    user.write("new.lgo", 'anchor T > 100 [degF] when site != "home"')
    outcome = user.command(*command.split(), "--model", "given")
    assert outcome.status == 0 or "error: " in outcome.err
