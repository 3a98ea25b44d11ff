"""Subjects, copies and identifiers: what a split keeps together, and what no search sees."""

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
OWNERS = np.repeat(np.arange(30), 12)
AGE, HEIGHT, NOISE = RANDOM.normal([[60], [170], [0]], 9, (3, 30)).round(1)[:, OWNERS]
VISITS = {"age": AGE, "height": HEIGHT, "pulse": RANDOM.normal(70, 9, 360), "y": NOISE}
NAMES = np.array([f"{first}ora {last}ell" for first in "CDFLN" for last in "BDHKPT"])


def spec(inputs="input *", keys="", model=""):
    return f'use lgo\ndata "data.csv" {{ {keys} }}\n{inputs}\ntarget y\nmodel m {{ {model} }}'


def assert_grouped_as(dataset, owners):
    pairs = set(zip(dataset.groups.tolist(), owners.tolist(), strict=True))
    assert len(pairs) == len(set(owners)) == dataset.grouping.groups


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("patient_id", 7 * OWNERS + 1000),
        ("SubjectID", 7 * OWNERS),
        ("Patient no.", 7 * OWNERS),
        ("id", 7 * OWNERS),
        ("engine_id", 7 * OWNERS),
        ("who", NAMES[OWNERS]),
        ("Kennung", [f"P{each:03}" for each in OWNERS]),
        ("Versuchsperson", OWNERS + 1),
        ("alias", [f"{each * 2654435761 % 2**32:x}z" for each in OWNERS]),
    ],
)
@pytest.mark.parametrize("inputs", ["input *", "input age\ninput height\ninput pulse"])
def test_a_subjects_rows_stay_together_without_being_asked(user, header, labels, inputs):
    user.table({"row": np.arange(360), header: labels, "visit_id": np.arange(360) % 12} | VISITS)
    dataset, told = user.rows(spec(inputs))
    assert_grouped_as(dataset, OWNERS)
    assert f"'{header}' seems to name 30 subjects" in told
    assert set(dataset.columns) - {"visit_id"} == {"age", "height", "pulse"}


def test_noise_for_each_patient_is_not_learned_and_the_summary_says_why(user):
    user.table({"patient_id": OWNERS} | VISITS)
    fitted = user.run(spec(model="search = gates; seeds = 1"))
    assert max(run["test"]["r2"] for run in fitted.model["runs"]) < 0.2
    assert "30 groups: the rows of each 'patient_id' stay together" in fitted.out
    assert 'group = "patient_id"' in user.output("init", "data.csv", "--target", "y")
    assert user.rows(spec(keys="group = none"))[0].groups is None


@pytest.mark.parametrize(
    "column",
    [
        {"site_id": np.arange(360) % 30},
        {"Hospital": NAMES[np.arange(360) % 30]},
        {"day": np.arange(360) // 12},
        {"Date": [f"2024-03-{each // 12 + 1:02}" for each in range(360)]},
        {"colour": np.array([name.replace(" ", "").lower() for name in NAMES])[OWNERS]},
        {"subject": np.array(["maths", "art", "music"])[OWNERS % 3]},
        {"setting": OWNERS},
        {"PID": OWNERS % 7},
        {"student": OWNERS % 2},
    ],
)
def test_a_site_or_a_day_is_an_input_and_no_subject(user, column):
    user.table(column | {"x": VISITS["pulse"], "y": RANDOM.normal(size=360)})
    dataset, told = user.rows(spec())
    assert (dataset.groups, told, list(dataset.columns)) == (None, "", [*column, "x"])


def test_a_subject_that_a_formula_reads_is_a_real_input(user):
    user.table({"patient": OWNERS} | VISITS)
    inputs = "input patient: category\ninput pulse"
    assert user.rows(spec(inputs, model='formula = pulse + (patient == "3")'))[0].groups is None
    assert_grouped_as(user.rows(spec(inputs))[0], OWNERS)


def test_identifiers_and_names_are_searched_only_if_the_spec_names_them(user):
    rows = np.arange(300)
    columns = {"id": rows + 1, "n2": rows, "doctor": NAMES[rows % 30], "x": RANDOM.normal(size=300)}
    user.table(columns | {"y": 1 * (rows >= 200)})
    dataset, told = user.rows(spec())
    assert list(dataset.columns) == ["x"]
    assert "leaves out 'id' (an identifier), 'n2' (it numbers the rows), 'doctor' (names)" in told
    assert user.rows(spec(keys="where = id > 100"))[0].rows == 200
    for named in (spec("input id\ninput *"), spec(model="inputs = id, x")):
        assert "id" in user.rows(named)[0].columns


@pytest.mark.parametrize("inputs", ["measured", "few", "one", "grid"])
@pytest.mark.parametrize("times", [np.full(60, 3), 1 + np.arange(60) % 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_copies_never_straddle_a_split(user, inputs, times, weighted):
    x, z, y = np.random.default_rng(1).normal(size=(3, 60)).round(3)
    columns = {"measured": {"x": x, "z": z}, "few": {"x": x > 0, "z": z.round()}, "one": {"x": x}}
    columns["grid"] = {"a": np.arange(60) % 6, "b": np.arange(60) // 6}
    columns = {name: 1.0 * each for name, each in columns[inputs].items()} | {"y": y}
    if weighted:
        user.table(columns | {"w": times})
    else:
        user.table({name: np.repeat(each, times) for name, each in columns.items()})
    dataset, _ = user.rows(spec(keys='weight = "w"' * weighted))
    assert_grouped_as(dataset, np.repeat(np.arange(60), times))
    assert str(dataset.grouping) == "60 groups: copies of a row stay together."
    train, test = dataset.split(0.2, 1)
    assert len(np.intersect1d(train.groups, test.groups)) == 0


def test_a_few_copies_are_found_under_new_row_numbers_and_in_columns_that_are_not_read(user):
    rows = np.r_[np.arange(200), 3, 50, 50]
    x, z, w = RANDOM.normal(size=(3, 200))[:, rows]
    user.table({"id": np.arange(203), "x": x, "z": z, "y": w})
    assert_grouped_as(user.rows(spec())[0], rows)
    user.table({"x": 1 * (x > 0), "z": z, "w": w, "y": 1 * (w > 0)})
    assert_grouped_as(user.rows(spec("input x"))[0], rows)


@pytest.mark.parametrize("seed", range(12))
def test_rows_that_agree_by_chance_stay_separate(user, seed):
    random, rows = np.random.default_rng(seed), (40, 300, 3000)[seed % 3]
    sex, grade, age = (random.integers(0, levels, rows) for levels in (2, 4, 60))
    columns = {"sex": sex, "grade": grade} | (
        {"age": age, "old": 1 * (age > 40)} if seed % 2 else {}
    )
    effect = sex + grade + random.normal(size=rows)
    user.table(columns | {"y": 1 * (effect > 2) if seed < 6 else effect.round(1)})
    assert user.rows(spec())[0].groups is None


def test_counts_in_a_table_of_categories_are_observations(user):
    dose, died = np.repeat(np.arange(8), 2), np.tile([1, 0], 8)
    counts = np.ravel([(each, 60 - each) for each in (6, 13, 18, 28, 45, 52, 58, 59)])
    user.table({"dose": dose, "y": died, "n": counts, "share": counts / 60})
    dataset, _ = user.rows(spec(keys='weight = "n"'))
    assert (dataset.rows, dataset.groups) == (480, None)
