"""What is past a stated limit is refused before it costs memory, and large tables are not."""

import json
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT

from lgo_dsl.result.store import MAX_BYTES

HEAD = "use eml\ndata random(99)\ninput x in 1..2\ntarget y = x\n"
TREE = "architecture a { leaf = softmax(1, x); node = sigmoid(1, child) }\n"
GRADIENT = "search = gradient; architecture = a; operators = eml"
WIDE = "".join(f"input x{index} in 0..1\n" for index in range(99))
DOUBLING = "".join(f"primitive f{n + 1}(u) = f{n}(f{n}(u))\n" for n in range(15))
SPECS = {
    "too large for a spec": HEAD + "#" * 200_001,
    "nested": HEAD + f"let u = {'exp(' * 5000}x{')' * 5000}\nmodel m {{ }}",
    "exponent": HEAD + "const c = 1 [m^999999]\nmodel m { }",
    "1,000 seeds": HEAD + "model m { seeds = 1..999999999 }",
    "100,000": HEAD + TREE + f"model m {{ {GRADIENT}; trials = 1e9 }}",
    "from 1 to 10": HEAD + TREE + f"model m {{ {GRADIENT}; depth = 40 }}",
    "10,000,000": HEAD.replace("99", "1e12") + "model m { }",
    "250,000,000 values": HEAD.replace("99", "1e7") + WIDE + "model m { }",
    "2,000 nodes": HEAD + "primitive f0(u) = u * u\n" + DOUBLING + "model m { }",
    "at most 10,000": 'data "data.csv"\ninput id: category\ntarget y\nmodel m { }',
}
CAPPED = """import resource; resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
from lgo_dsl.cli.app import main; main()"""


@pytest.mark.parametrize("cause", SPECS)
def test_a_spec_past_a_limit_is_refused(user, cause):
    user.table({"id": [f"row{index}" for index in range(10_001)], "y": range(10_001)})
    assert cause in user.refusal(SPECS[cause], "run")


def capped(*arguments):
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 2
    return done.stderr


def test_a_result_past_a_limit_is_refused_under_a_memory_cap(user):
    document = json.loads((ROOT / "tests/runs/format-1/result.json").read_text("utf-8"))
    body = [{"input": "u"}, {"input": "u"}, "*"]
    document["operators"]["square"] = {
        "name": "square",
        "parameters": [["u", "Feat"]],
        "body": body,
    }
    document["models"][0]["equation"]["tree"] = [{"number": 1.0}, *["square"] * 300]
    user.write("result.json", json.dumps(document))
    assert "over 200,000 nodes" in capped("export", ".", "--format", "python")
    with (user.folder / "result.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "too large for a result" in capped("export", ".", "--format", "python")


@pytest.mark.parametrize("keys", ["search = gates", "formula = a * z + (x > cut)"])
def test_a_large_table_has_its_numbers_and_cuts_from_all_rows(user, monkeypatch, keys):
    monkeypatch.setattr("lgo_dsl.search.large.SAMPLED_ROWS", 300)
    x, z, noise = np.random.default_rng(0).random((3, 6000))
    user.table({"x": x, "z": z, "y": (y := 2 * z + (x > 0.4) + 0.1 * (noise - 0.5))})
    model = f"param a\nparam cut\nmodel m {{ {keys}; seeds = 1; test = 0 }}"
    fitted = user.run(f'use lgo\ndata "data.csv"\ninput *\ntarget y\n{model}')
    assert fitted.equation["gates"][0]["observed"] == [x[x < 0.4].max(), x[x > 0.4].min()]
    assert (y - user.predict(fitted)) @ z == pytest.approx(0, abs=1e-6)  # Least squares


def test_a_seed_of_a_very_large_table_takes_a_sample_of_each_part(user, monkeypatch):
    user.table({"x": np.arange(1_000.0) / 7, "y": np.random.default_rng(0).normal(size=1_000)})
    dataset, _ = user.rows('data "data.csv"\ninput x\ntarget y\nmodel m {}')
    whole = dataset.split(0.2, 1)
    monkeypatch.setattr("lgo_dsl.data.dataset.SPLIT_ROWS", 300)
    for part, sample in zip(whole, dataset.split(0.2, 1), strict=True):
        assert set(sample.lines) < set(part.lines)
        assert sample.rows == pytest.approx(0.3 * part.rows, rel=0.3)
    assert dataset.split(0, 1)[0].rows == 1_000
