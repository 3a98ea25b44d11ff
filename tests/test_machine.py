"""The compilation cache, cores, devices, and a user's own JAX settings."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import jax
import pytest

import lgo_dsl
from lgo_dsl.workflow.running import environment, parallel

CACHED = """
from pathlib import Path
from lgo_dsl.workflow.running import environment
environment.CACHE_BYTES = 30_000
environment.keep_compiled_programs()
import jax, jax.monitoring, numpy

hits = []
jax.monitoring.register_event_listener(lambda event: hits.append(event.endswith("cache_hits")))

def is_cached(size):
    jax.clear_caches(), hits.clear()
    assert jax.jit(lambda x: x + 1)(numpy.zeros(size)).tolist() == [1] * size
    return any(hits)

def files(kind):
    return list(Path("lgo-dsl").glob(f"*-{kind}"))

assert (is_cached(1), is_cached(1)) == (False, True)
(entry,) = files("cache")
size = entry.stat().st_size
entry.write_bytes(entry.read_bytes()[: size // 2])
assert (is_cached(1), is_cached(1)) == (False, True)
files("atime")[0].unlink()
assert [is_cached(2) for _ in range(3)][-1]
for each in range(3, 5 + 2 * 30_000 // size):
    is_cached(each)
assert 15_000 < sum(each.stat().st_size for each in files("cache")) <= 30_000
"""


def without(*prefixes):
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def test_the_cache_heals_in_silence_and_keeps_to_its_size(tmp_path):
    settings = {"XDG_CACHE_HOME": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    command = [sys.executable, "-c", CACHED]
    done = subprocess.run(
        command, env=without("JAX_") | settings, cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def check_with_cache(user, folder):
    user.table({"t": [20.5, 31.0], "c": [1.0, 2.5], "y": [3.0, 5.0]})
    spec = 'data "data.csv"\ninput t: [degF]\ninput c: [mmol/L]\ntarget y: [kWh]\nmodel m { }\n'
    command = [sys.executable, "-m", "lgo_dsl", "check", user.write("spec.lgo", spec)]
    settings = os.environ | {"XDG_CACHE_HOME": str(folder)}
    done = subprocess.run(command, env=settings, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_torn_tables_of_the_parser_and_of_units_change_no_result(user, tmp_path):
    first = check_with_cache(user, tmp_path)
    assert "3.6e6" in first  # joules
    assert check_with_cache(user, tmp_path) == first
    kept = [tmp_path / "lgo-dsl" / "grammar", *(tmp_path / "lgo-dsl" / "units").glob("*.pickle")]
    assert len(kept) > 1
    for each in kept:
        each.write_bytes(each.read_bytes()[:200])
    assert check_with_cache(user, tmp_path) == first
    assert all(not each.exists() or each.stat().st_size > 200 for each in kept)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_no_table_is_kept_where_other_users_can_write(user, tmp_path):
    (folder := tmp_path / "lgo-dsl").mkdir()
    folder.chmod(0o777)
    check_with_cache(user, tmp_path)
    assert not list(folder.iterdir())


class Setting:
    """A job that answers with one of its process's variables."""

    def perform(self, name, seconds, halt):
        return os.environ.get(name)


def test_a_worker_reserves_no_gpu_memory_unless_the_user_says_so():
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    for given, expected in (({}, "false"), ({name: "true"}, "true")):
        with patch.dict(os.environ, without("XLA_") | given, clear=True):
            payload = parallel._packed(Setting())
            assert parallel._perform(expected, payload, name, 1) == expected


def test_the_cpu_alone_is_started_if_it_is_chosen():
    with patch.dict(os.environ, without("JAX_"), clear=True):
        environment.share_devices(None)
        assert "JAX_PLATFORMS" not in os.environ
        environment.share_devices("cpu")
        assert os.environ["JAX_PLATFORMS"] == "cpu"


def test_no_worker_is_hired_beyond_the_cores_that_joblib_allows(monkeypatch):
    for cores, hires in ((1, False), (2, True)):
        monkeypatch.setattr("joblib.cpu_count", lambda cores=cores: cores)
        with patch.object(parallel, "_in_thread") as hire:
            workers = parallel.Workers(None)
            parallel.perform_all(Setting(), "ab", workers, lambda *_: 1, lambda *_: [])
        assert hire.called == hires


def test_a_users_debugging_checks_change_nothing(user):
    spec = "data random(30)\ninput x in -1..1\ntarget y = x * x + 1\n"
    Path("s.lgo").write_text(spec + "model m { search = evolve; evaluations = 300 }")
    keys = {"seeds": 1, "test": 0, "operators": "+, *, log, /"}
    with jax.debug_nans(True), jax.debug_infs(True), jax.numpy_rank_promotion("raise"):
        checked = lgo_dsl.run("s.lgo", **keys)["m"].text
        assert jax.config.jax_debug_nans
    assert checked == lgo_dsl.run("s.lgo", **keys)["m"].text
