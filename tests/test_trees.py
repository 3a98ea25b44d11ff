"""Trainable trees, enumeration and studies, against the counts and formulas of the papers."""

import csv
import re

import numpy as np
import pytest
from conftest import ROOT
from scipy import stats

SPECS = ROOT / "specs" / "trees"
HEAD = "use eml\ndata grid(21)\ninput x in 1..3\ninput y in 1..3\n"
ARCHITECTURES = "\n".join(
    re.findall(r"architecture \w+ \{.*?\}", (SPECS / "table2.lgo").read_text("utf-8"), re.S)
)
PAPER, REVERSED = "eml(eml(1, eml(y, x)), 1)", "eml(eml(1, eml(x, y)), 1)"


def spec(target, keys, more=""):
    model = f"model m {{ operators = eml; test = 0; seeds = 1; {keys} }}"
    return f"{HEAD}{ARCHITECTURES}\ntarget f = {target}\n{model}\n{more}"


def checked(user, target, keys):
    return user.output("check", user.write("spec.lgo", spec(target, f"search = gradient; {keys}")))


def test_the_three_architectures_have_the_papers_parameters(user):
    out = checked(user, PAPER, "architecture = eq6, v16, hybrid")
    assert re.findall(r"(\d+) parameters; the target can be", out) == ["42", "38", "44"]


def test_check_tells_a_target_that_cannot_be_represented(user):
    balanced = "eml(eml(1, x), eml(1, y))"
    assert "cannot be represented" in checked(user, balanced, "architecture = v16")
    assert "can be represented" in checked(user, balanced, "architecture = v16; depth = 2")


def test_a_study_gives_the_authors_counts_with_their_statistics(user):
    keys = "search = gradient; protocol = paper; architecture = eq6; trials = 16"
    study = f"study s {{ model = m; targets = {PAPER}, {REVERSED} }}"
    fitted = user.run(spec(PAPER, keys, study))
    assert fitted.equation["text"] == PAPER
    assert (fitted.model["recovery"]["recovered"], fitted.model["recovery"]["trials"]) == (16, 16)
    with (fitted.folder / "study.csv").open() as file:
        found, missed = csv.DictReader(file)
    assert (found["recovered"], missed["recovered"]) == ("16", "0")  # His are 64 and 1 of 64.
    assert float(found["low"]) == pytest.approx(0.025 ** (1 / 16))  # Clopper-Pearson
    (result,) = fitted.result["studies"]
    assert result["comparisons"][0]["p"] == pytest.approx(stats.fisher_exact([[16, 0], [0, 16]])[1])
    (ratio,) = (each["mean"] for each in result["cells"][0]["ratios"] if each["step"] == 1000)
    assert ratio == pytest.approx(0.67, abs=0.05)  # Table 5
    assert (fitted.folder / "study.png").read_bytes().startswith(b"\x89PNG")


def test_adaptive_routing_recovers_what_the_published_protocol_misses(user):
    fitted = user.run(spec(REVERSED, "search = gradient; architecture = eq6; trials = 16"))
    assert fitted.equation["text"] == REVERSED


def test_a_tree_is_trained_on_a_users_table(user):
    x, y = np.random.default_rng(0).uniform(1, 3, (2, 200))
    user.table({"x": x, "y": y, "f": np.exp(y) - np.log(x)})
    model = "search = gradient; architecture = v16; operators = eml; depth = 1; trials = 8"
    head = 'use eml\ndata "data.csv"\ninput *\ntarget f\n'
    fitted = user.run(f"{head}{ARCHITECTURES}\nmodel m {{ {model}; seeds = 1 }}")
    assert (fitted.equation["text"], fitted.model["recovery"]) == ("eml(y, x)", None)


@pytest.mark.parametrize(
    ("target", "depth"),
    [
        ("eml(eml(1, x), eml(1, y))", 3),
        ("eml(eml(1, eml(y, x)), eml(x, eml(1, eml(1, y))))", 4),
        ("eml(1, eml(x, eml(y, eml(1, eml(x, eml(1, y))))))", 6),
    ],
)
def test_enumeration_is_exact_away_from_the_grid(user, target, depth):
    fitted = user.run(spec(target, f"search = enumerate; depth = {depth}"))
    truth = user.run(spec(target, f"formula = {target}"))
    user.table({"x": [2.345], "y": [1.777]})
    assert user.predict(fitted) == pytest.approx(user.predict(truth), rel=1e-8)


def test_enumeration_says_how_deep_it_looked_in_noisy_data(user):
    noisy = spec("eml(x, eml(y, x))", "search = enumerate; depth = 5; evaluations = 20000")
    fitted = user.run(noisy.replace("grid(21)", "grid(21) { noise = 0.05 }"))
    assert "best of all trees up to depth 3" in fitted.err
    assert fitted.equation["fit"]["r2"] > 0.997


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.lgo")), ids=lambda path: path.name)
def test_the_papers_tables_are_sound_specs(user, path):
    out = user.output("check", path)
    assert "Study" in out
    assert ("cannot be represented" in out) == (path.name == "table4.lgo")


def test_a_tree_with_fitted_leaves_fits_measured_rows_with_units(user):
    fitted = user.run("""
        use eml
        data random(40) { noise = 0.02 }
        input S: [mmol/L] in 0..900
        target v: [mg/s] = 200 [mg/s] - 150 [mg/s] * exp(-S / 160 [mmol/L])
        param c
        architecture a { leaf = softmax(1, c, S); node = softmax(1, c, S, child) }
        model m {
            search = gradient; architecture = a; operators = eml
            depth = 2; trials = 4; evaluations = 800; seeds = 1; test = 0
        }
    """)
    assert [*fitted.params.values()] == pytest.approx([200, -150, -1 / 160], rel=0.03)
    assert "eml(" in fitted.equation["text"]
