"""For any equation: it is in the user's units, exports compute it, and units do not change it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import run_sql
from scipy.special import expit

# For each unit: how a value in the first of its row becomes a value in it.
LENGTHS = {"m": (1, 0), "mm": (1000, 0), "ft": (1 / 0.3048, 0)}
TEMPERATURES = {"K": (1, 0), "degC": (1, -273.15), "degF": (1.8, -459.67)}
SHARES = {"-": (1, 0), "%": (100, 0)}
SCALES = LENGTHS | TEMPERATURES | SHARES
TERMS = (
    lambda c: 2 * (c["d"] > 3),
    lambda c: 1.5 * ((c["T"] < 300) | (c["s"] > 0.7)),
    lambda c: 2 * ((c["kind"] == 1) & (c["s"] < 0.4)),
    lambda c: 3 * expit((c["T"] - 310) / 2),
    lambda c: 0.05 * c["T"],
    lambda c: np.log(c["d"]),
    lambda c: c["d"] * c["s"],
    lambda c: 0.004 * (c["T"] - 305) ** 2,
)
unit_choices = st.fixed_dictionaries(
    {
        name: st.sampled_from(list(units))
        for name, units in {"d": LENGTHS, "T": TEMPERATURES, "s": SHARES, "y": TEMPERATURES}.items()
    }
)


def draw(random, rows):
    ranges = {"d": (1, 5), "T": (280, 330), "s": (0, 1)}
    columns = {name: random.uniform(*span, rows) for name, span in ranges.items()}
    return columns | {"kind": random.integers(0, 3, rows)}


def in_units(columns, units):
    scales = {name: SCALES[unit] for name, unit in units.items()}
    return {n: v * scales[n][0] + scales[n][1] if n in scales else v for n, v in columns.items()}


def spec_in(units, keys):
    inputs = "".join(f"input {name}: [{units[name]}]\n" for name in "dTs")
    return (
        f'use lgo\ndata "data.csv"\n{inputs}input kind: category\ntarget y: [{units["y"]}]\n'
        f"model m {{ {keys}; seeds = 1; test = 0 }}"
    )


@settings(max_examples=6)
@given(st.sets(st.integers(0, len(TERMS) - 1), min_size=1, max_size=3), unit_choices, unit_choices)
def test_the_gate_search_keeps_all_three(user, terms, first, second):
    random = np.random.default_rng(sorted(terms))
    rows, fresh = draw(random, 400), draw(random, 100)
    rows["y"] = 300 + sum(TERMS[index](rows) for index in terms) + random.normal(0, 0.1, 400)
    in_kelvin = []
    for units in (first, second):
        user.table(in_units(rows, units))
        user.table(columns := in_units(fresh, units), "fresh.csv")
        fitted = user.run(spec_in(units, "search = gates"))
        predicted = user.predict(fitted, "fresh.csv")
        retyped = user.run(spec_in(units, f"formula = {fitted.equation['text']}"))
        assert user.predict(retyped, "fresh.csv") == pytest.approx(predicted, rel=1e-12)
        assert all(
            gate["unit"] == units[gate["argument"]].strip("-") for gate in fitted.equation["gates"]
        )
        assert user.exported_python(fitted, columns) == pytest.approx(predicted, rel=1e-12)
        assert user.exported_sympy(fitted, columns) == pytest.approx(predicted, rel=1e-9)
        factor, shift = SCALES[units["y"]]
        in_kelvin.append((predicted - shift) / factor)
    assert in_kelvin[0] == pytest.approx(in_kelvin[1], abs=1e-5)


# Expressions by their dimension: a plain number, a length or a condition.
digits = st.sampled_from(["0.5", "2", "-3", "1.25e-1"])
lengths = st.deferred(
    lambda: (
        st.just("d")
        | st.builds("{} [{}]".format, digits, st.sampled_from(list(LENGTHS)))
        | st.builds("({} {} {})".format, lengths, st.sampled_from("+-"), lengths)
        | st.builds("{} * {}".format, numbers, lengths)
        | st.builds("max({}, {})".format, lengths, lengths)
    )
)
conditions = st.deferred(
    lambda: (
        st.sampled_from(["kind == 1", "kind != 2", "T >= 30 [degC]", "290 [K] < T"])
        | st.builds("{} {} {}".format, lengths, st.sampled_from(["<", ">="]), lengths)
        | st.builds("({} {} {})".format, conditions, st.sampled_from(["and", "or"]), conditions)
        | st.builds("not {}".format, conditions)
    )
)
numbers = st.deferred(
    lambda: (
        st.sampled_from(["s", "pi", "(T / 300 [K])", "lgo_hard(T, 0.1 [1/K], 90 [degF])"])
        | digits
        | st.builds("({} {} {})".format, numbers, st.sampled_from("+-*"), numbers)
        | st.builds("({} / d)".format, lengths)
        | st.builds("{}({})".format, st.sampled_from(["-", "abs", "tanh", "sigmoid"]), numbers)
        | st.builds("({})^2".format, numbers)
        | st.builds("({})".format, conditions)
    )
)


@settings(max_examples=14)
@given(numbers, unit_choices, unit_choices)
def test_any_formula_keeps_all_three(user, formula, first, second):
    rows = draw(np.random.default_rng(0), 30) | {"y": np.arange(30.0)}
    answers = []
    for units in (first | {"y": "-"}, second | {"y": "-"}):
        user.table(columns := in_units(rows, units))
        fitted = user.run(spec_in(units, f"formula = {formula}"))
        answers.append(predicted := user.predict(fitted))
        retyped = user.run(spec_in(units, f"formula = {fitted.equation['text']}"))
        assert retyped.equation["text"] == fitted.equation["text"]
        assert user.predict(retyped) == pytest.approx(predicted, rel=1e-12)
        assert user.exported_python(fitted, columns) == pytest.approx(predicted, rel=1e-12)
        assert user.exported_sympy(fitted, columns) == pytest.approx(predicted, rel=1e-9, abs=1e-9)
        query = user.output("export", fitted.folder, "--format", "sql")
        assert run_sql(query, columns) == pytest.approx(predicted, rel=1e-12)
    assert answers[0] == pytest.approx(answers[1], rel=1e-9, abs=1e-9)
