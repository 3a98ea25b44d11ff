"""A run shares its folder with a user's files, and with no other run."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

import lgo_dsl
from lgo_dsl.errors import InputError
from lgo_dsl.report.page import Report
from lgo_dsl.workflow.folder import LOCK_FILE
from lgo_dsl.workflow.running import tasks

LINE = """data random(20)
input x in 0..1
target y = 2 * x
model m { formula = 2 * x; seeds = 1; test = 0 }
"""
OTHER = LINE.replace("formula = 2", "formula = 3")
WRITTEN = ("result.json", "spec.lgo", "equation.tex", "report.html", "figures/1-m-fit.pdf")
BESIDE = ("checkpoint/weights.bin", "checkpoint/notes.txt", "checkpoint/old/1-1-1.txt")
BESIDE += ("figures/2024-survey-fit.pdf", "figures/1-m-final.pdf", "study.csv", "study.png")


@pytest.fixture(autouse=True)
def specs(user, monkeypatch):
    report = Report("a page", {"1-m-fit.pdf": b"a figure"})  # Drawing is slow.
    monkeypatch.setattr("lgo_dsl.report.page.report_of", lambda *_: report)
    user.write("line.lgo", LINE)
    user.write("other.lgo", OTHER)


def own(*names):
    for name in names:
        Path("u", name).parent.mkdir(parents=True, exist_ok=True)
        Path("u", name).write_text("mine")


def held():
    return {path: path.is_dir() or path.read_bytes() for path in Path("u").rglob("*")}


def run(user, spec, *options):
    return user.command("run", spec, "--out", "u", "--jobs", 1, *options)


def during_search(monkeypatch, act, number=1):
    search, begun = tasks.search, []

    def acting(*given):
        begun.append(given[0])
        if len(begun) == number:
            act()
        return search(*given)

    monkeypatch.setattr(tasks, "search", acting)


@pytest.mark.parametrize("options", [[], ["--force"], ["--resume"]])
def test_a_users_files_outlive_every_run(user, options):
    own(*BESIDE)
    before = held()
    assert run(user, "line.lgo", *options).status == 0
    assert "already finished" in run(user, "line.lgo", "--resume").err
    assert run(user, "other.lgo", "--force").status == 0
    lgo_dsl.run("other.lgo", out="u", force=True)
    assert before.items() <= held().items()
    assert held().keys() - before.keys() == {Path("u", name) for name in WRITTEN}
    assert Path("u/spec.lgo").read_text() == OTHER


@pytest.mark.parametrize(
    "name", [*WRITTEN, "checkpoint", "checkpoint/origin.txt", "checkpoint/1-1-1.txt"]
)
def test_a_users_file_in_the_way_is_named_and_kept(user, name):
    own(name)
    before = held()
    for options in ([], ["--force"], ["--resume"]):
        outcome = run(user, "line.lgo", *options)
        assert (outcome.status, str(Path("u", name)) in outcome.err, held()) == (2, True, before)


def test_a_users_own_spec_is_never_taken_for_the_copy(user, monkeypatch):
    own("spec.lgo")
    Path("u/spec.lgo").write_text(LINE)
    assert run(user, "u/spec.lgo").status == 0
    assert run(user, "other.lgo", "--force").status == 2
    with monkeypatch.context() as inside, pytest.raises(InputError, match="never overwritten"):
        inside.chdir("u")
        lgo_dsl.run(OTHER, out=".", force=True)
    assert Path("u/spec.lgo").read_text() == LINE
    during_search(monkeypatch, lambda: own("spec.lgo"))
    assert run(user, "u/spec.lgo", "--force").status == 0
    assert Path("u/spec.lgo").read_text() == "mine"


def test_an_edited_copy_and_a_file_that_comes_during_the_search_are_kept(user, monkeypatch):
    during_search(monkeypatch, lambda: own("report.html"))
    assert "not the whole report" in run(user, "line.lgo").err
    own("spec.lgo")
    assert run(user, "other.lgo", "--force").status == 2
    assert Path("u/spec.lgo").read_text() == Path("u/report.html").read_text() == "mine"


def test_a_finished_run_does_not_answer_for_other_settings(user):
    assert run(user, "line.lgo").status == 0
    outcome = run(user, "line.lgo", "--resume", "--set", "formula=x")
    assert (outcome.status, "--set changed" in outcome.err) == (2, True)


def test_force_replaces_a_run_of_the_first_format(user):
    shutil.copytree(ROOT / "tests" / "runs" / "format-1", "u")
    assert run(user, "line.lgo", "--force").status == 0
    assert Path("u/spec.lgo").read_text() == LINE


@pytest.mark.parametrize("options", [[], ["--force"], ["--resume"]])
def test_a_folder_in_use_is_left_to_its_run(user, options):
    Path("u").mkdir()
    hold = f"import filelock; (k := filelock.FileLock('u/{LOCK_FILE}')).acquire(); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", hold], **pipes) as first:
        first.stdout.readline()
        outcome = run(user, "line.lgo", *options)
        first.kill()
    assert (outcome.status, "in use" in outcome.err, "--force" in outcome.err) == (2, True, False)
    assert run(user, "line.lgo", *options).status == 0
    assert not Path("u", LOCK_FILE).exists()


def test_a_run_holds_its_folder_while_it_searches(user, monkeypatch):
    def second():
        with pytest.raises(InputError, match="in use"):
            lgo_dsl.run("other.lgo", out="u", force=True)

    during_search(monkeypatch, second)
    assert run(user, "line.lgo").status == 0


def test_an_interrupt_raises_no_false_alarm(user, monkeypatch):
    noisy = "data random(200) { noise = 0.1 }\ninput x in 0..1\ntarget y = 2 * x\nparam a\n"
    user.write("noisy.lgo", noisy + "model m { formula = a * x; seeds = 1..6 }")
    during_search(monkeypatch, lambda: signal.raise_signal(signal.SIGINT), 3)
    outcome = run(user, "noisy.lgo")
    assert (outcome.status, "2 of 7" in outcome.err) == (130, True)
    assert outcome.err.count("warning") == 1
