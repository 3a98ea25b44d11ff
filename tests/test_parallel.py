"""Workers, a cluster, kills and interrupts: each must give the result of one plain process."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest
from conftest import ROOT

from lgo_dsl.workflow.running import checkpoints, tasks

PLUGIN = "--plugin", ROOT / "tests" / "plugins" / "extra.py"
SPEC = """
data random(200) { noise = 0.05 }
input x in 0..2
input z in 1..3
target y = bessel(x * z) + 1 / z { errors = constant }
model m {
    search = evolve; operators = +, *, /, bessel
    evaluations = 800; islands = 2; seeds = 1..2
}
"""
QUICK = 'use lgo\ndata "data.csv"\ninput x\ntarget y\nmodel m { search = gates; seeds = 1..3 }'
# A process inherits an ignored SIGINT, as under nohup.
MAIN = """import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
from lgo_dsl.cli.app import main; main()"""


def models_in(folder):
    models = json.loads(Path(folder, "result.json").read_text("utf-8"))["models"]
    return [model | {"runs": [run | {"seconds": 0} for run in model["runs"]]} for model in models]


def wait_for(condition):
    deadline = time.monotonic() + 200
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def finished(folder):
    return len(list(Path(folder).glob("checkpoint/1-*.txt")))


@contextmanager
def started(*arguments):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def running(*options):
    return started("-c", MAIN, "run", "spec.lgo", "--out", "out", *PLUGIN, *options)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "spec.lgo").write_text(SPEC)
    with started(
        "-c", MAIN, "run", folder / "spec.lgo", "--out", folder, "--jobs=1", *PLUGIN
    ) as run:
        assert run.wait() == 0
    return models_in(folder)


def test_two_processes_give_the_same_though_a_worker_is_lost(user, plain):
    user.write("spec.lgo", SPEC)
    with running("--jobs", 3) as run:
        wait_for(lambda: finished("out") > 3)
        children = psutil.Process(run.pid).children()
        next(each for each in children if "spawn_main" in " ".join(each.cmdline())).kill()
        assert (run.wait(), run.stderr.read()) == (0, b"")
    assert models_in("out") == plain
    assert not psutil.wait_procs(children, timeout=20)[1]
    assert not Path("out/checkpoint").exists()


def test_a_cluster_gives_the_same_though_a_worker_is_lost(user, plain):
    user.write("spec.lgo", SPEC)
    dask, quiet = ("-m", "dask"), ("--host", "127.0.0.1", "--no-dashboard")
    shared = "--scheduler-file", "scheduler.json"
    with ExitStack() as stack:
        ports = "--port", 0, "--dashboard-address", "127.0.0.1:0"
        stack.enter_context(started(*dask, "scheduler", *ports, *quiet, *shared))
        worker = *dask, "worker", "--nthreads", 1, "--no-nanny", *quiet, *shared
        workers = [stack.enter_context(started(*worker)) for _ in range(2)]
        wait_for(lambda: Path("scheduler.json").exists() and "}" in Path(shared[1]).read_text())
        address = json.loads(Path("scheduler.json").read_text())["address"]
        run = stack.enter_context(running("--cluster", address))
        wait_for(lambda: finished("out") > 2)
        workers[0].kill()
        assert run.wait() == 0, run.stderr.read()
    assert models_in("out") == plain


def test_a_run_killed_at_a_random_moment_is_resumed(user, plain):
    user.write("spec.lgo", SPEC)
    chance = random.Random(1)
    with running("--jobs", 1) as run:
        wait_for(lambda: finished("out") >= 3)
        time.sleep(chance.random() / 3)
        run.kill()
    assert "--resume" in user.command("run", "spec.lgo", "--out", "out", *PLUGIN).err
    user.output("run", "spec.lgo", "--out", "out", "--resume", "--jobs", 1, *PLUGIN)
    assert models_in("out") == plain


def stopped_in_search(user, monkeypatch, number, stop):
    """Runs QUICK, calling `stop` as that search begins."""
    user.table({"x": range(60), "y": [0.1 * (n % 3) + (n > 25) for n in range(60)]})
    search, begun = tasks.search, []

    def counted(model, problem, *rest):
        begun.append(problem.seed)
        if len(begun) == number:
            stop()
        return search(model, problem, *rest)

    monkeypatch.setattr(tasks, "search", counted)
    return user.command("run", user.write("spec.lgo", QUICK), "--jobs", 1), begun


def interrupt():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("number", [1, 3])
def test_an_interrupt_keeps_the_best_so_far_and_resume_finishes_it(user, monkeypatch, number):
    outcome, begun = stopped_in_search(user, monkeypatch, number, interrupt)
    assert outcome.status == 130
    assert json.loads(Path("runs/spec/result.json").read_text("utf-8"))["partial"]
    predicted = user.command("predict", "runs/spec", "data.csv")
    assert (len(predicted.out.splitlines()), "partial" in predicted.err) == (61, True)
    user.output("run", "spec.lgo", "--resume", "--jobs", 1)
    assert len(begun) == 5  # Only the search that was cut short is repeated.
    assert models_in("runs/spec") == models_in(user.run(Path("spec.lgo")).folder)
    assert "already finished" in user.command("run", "spec.lgo", "--resume").err


def test_resume_refuses_what_has_changed_or_is_damaged(user, monkeypatch):
    stopped_in_search(user, monkeypatch, 3, interrupt)
    before = Path("runs/spec/result.json").read_bytes()

    def refusal(path, change, *options):
        kept = Path(path).read_bytes()
        Path(path).write_bytes(change(kept))
        outcome = user.command("run", "spec.lgo", "--resume", *options)
        Path(path).write_bytes(kept)
        assert (outcome.status, Path("runs/spec/result.json").read_bytes()) == (2, before)
        return outcome.err

    assert "the data changed" in refusal("data.csv", lambda old: old + b"7,7\n")
    assert "the spec changed" in refusal("spec.lgo", lambda old: old.replace(b"..3", b"..4"))
    assert "--set changed" in refusal("spec.lgo", bytes, "--set", "test=0.3")
    saved = "runs/spec/checkpoint/1-2-1.txt"
    assert f"{saved} is damaged" in refusal(saved, lambda old: old[:-40])
    assert f"{saved} is damaged" in refusal(saved, lambda old: old.replace(b"25.5", b"35.5"))


def test_a_full_disk_is_named_and_loses_no_finished_search(user, monkeypatch):
    def full(_):
        raise OSError(28, os.strerror(28))

    with monkeypatch.context() as disk:
        outcome, _ = stopped_in_search(
            user, monkeypatch, 3, lambda: disk.setattr(os, "fsync", full)
        )
    assert (outcome.status, "No space left on device" in outcome.err) == (2, True)
    kept = sorted(path.name for path in Path("runs/spec", checkpoints.CHECKPOINT).iterdir())
    assert kept == ["1-1-1.txt", "1-2-1.txt", "origin.txt"]
    assert "(x > 25)" in user.output("run", "spec.lgo", "--resume")


def test_a_fault_in_a_search_comes_back_with_its_place(user):
    spec = "data random(99)\ninput x in -1..1\ntarget y = x\nmodel m { formula = log(x) }"
    outcome = user.command("run", user.write("spec.lgo", spec), "--jobs", 2)
    assert (outcome.status, outcome.err[:11]) == (2, "spec.lgo:4:")


def test_a_bad_cluster_address_and_an_absent_device_are_named(user):
    spec = user.write("spec.lgo", "data random(9)\ninput x in 0..1\ntarget y = x\nmodel m { }")
    assert "no Dask scheduler" in user.command("run", spec, "--cluster", "no-scheme://").err
    assert "JAX finds no TPU" in user.command("run", spec, "--device", "tpu").err


def test_each_island_goes_on_from_the_best_of_every_island(user, monkeypatch):
    search, calls = tasks.search, []

    def watched(model, problem, errors, groups, migrants):
        found, noise = search(model, problem, errors, groups, migrants)
        calls.append((problem.evaluations, migrants, found.best))
        return found, noise

    monkeypatch.setattr(tasks, "search", watched)
    spec = SPEC.replace("seeds = 1..2", "seeds = 1; test = 0")
    user.output("run", user.write("spec.lgo", spec), "--jobs", 1, *PLUGIN)
    budgets, migrants, bests = zip(*calls, strict=True)
    assert budgets == (400, 400, 400, 400)
    assert migrants == ([], [], list(bests[:2]), list(bests[:2]))
