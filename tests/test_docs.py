"""The specs and commands that the manual shows."""

import re
import runpy
import shlex
import shutil

import pytest
from conftest import ROOT
from sklearn.datasets import load_diabetes

import lgo_dsl

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "reference").glob("*.md"))]
JOBS = sorted((ROOT / "docs" / "jobs").glob("*.md"))


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{index}")
        for page in PAGES
        for index, block in enumerate(
            re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
        )
    ]


@pytest.mark.parametrize("spec", blocks("lgo")[1:])  # The README's has a test of its own.
def test_a_spec_in_the_manual_runs(user, spec):
    for model in user.run(spec).result["models"]:
        fit = model["equation"]["fit"]
        assert fit.get("r2", fit.get("deviance_explained")) > 0.9


@pytest.mark.parametrize(
    "script", [each for each in blocks("sh") if each.values[0].startswith("lgo-dsl")]
)
def test_the_commands_in_the_manual_run(user, script):
    shutil.copytree(ROOT / "specs", "specs")
    for line in script.splitlines():
        assert user.output(*shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize(
    "module", [each for each in blocks("python") if "@operator" in each.values[0]]
)
def test_a_plugin_in_the_manual_loads(user, module):
    name = re.search(r"def (\w+)", module)[1]
    assert f"{name}(x: Feat" in user.output("plugins", "--plugin", user.write("shown.py", module))


def test_the_python_reference_runs_and_lists_every_name(user):
    page = (ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    runpy.run_path(user.write("shown.py", "".join(re.findall(r"```python\n(.*?)```", page, re.S))))
    listed = re.findall(r"^\| (`.*`) \|", page.partition("## ")[0], re.M)
    assert sorted(re.findall(r"\w+", " ".join(listed))) == sorted(lgo_dsl.__all__)


@pytest.mark.parametrize("page", JOBS, ids=lambda page: page.name)
def test_a_job_can_be_followed(user, page):
    for folder in ("specs", "examples"):
        shutil.copytree(ROOT / folder, folder)
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S):
        if language == "sh":
            for command in (shlex.split(line)[1:] for line in block.splitlines()):
                done = user.command(*command, *["--jobs=1"] * (command[0] == "run"))
                assert (done.status, "the whole report" in done.err) == (0, False), done.err
        elif language == "text":
            assert [line for line in block.splitlines() if line not in done.out] == []
        else:
            files = (p for f in ("specs", "examples", "plugins") for p in (ROOT / f).rglob("*.*"))
            assert any(block.encode() in path.read_bytes() for path in files if path.is_file())


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for file, _, part in re.findall(
            r"\]\((?!https?:)([^)#]*)(#([^)]+))?", page.read_text("utf-8")
        ):
            target = page.parent / (file or page.name)
            assert target.exists(), (page, file)
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if part else [""]
            assert part in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles], (
                page
            )


def test_the_readmes_first_command_finds_the_simulated_rule(user):
    readme = (ROOT / "README.md").read_text("utf-8")
    fitted = user.run(ROOT / re.search(r"lgo-dsl run (\S+)", readme)[1])
    assert "simulated" in fitted.out
    assert [(row["band"], row["incidence"]) for row in fitted.model["audit"]] == [("green", 1)] * 7


def test_the_readme_shows_what_its_spec_prints(user):
    readme = (ROOT / "README.md").read_text("utf-8")
    fitted = user.run(re.search(r"```lgo\n(.*?)```", readme, re.S)[1])
    shown = re.search(r"```text\n(.*?)```", readme, re.S)[1]
    assert [line for line in shown.splitlines() if line not in fitted.out] == []


def test_the_diabetes_spec_is_in_real_units(user):
    fitted = user.run(ROOT / "specs" / "diabetes.lgo", "--set=seeds=1", "--set=test=0")
    assert "m^2/kg] * bmi" in fitted.equation["text"]
    table = load_diabetes(scaled=False, as_frame=True).data
    low, high = (
        user.predict(fitted, user.table(dict(table.assign(bmi=table.bmi + step).items()))).mean()
        for step in (-0.5, 0.5)
    )
    assert high - low == pytest.approx(5.6, abs=1.4)  # Least squares on the table: 5.60 ± 0.72.
    assert fitted.equation["fit"]["r2"] > 0.49


def test_the_reference_limit_has_a_tenth_of_the_patients_above_it(user):
    fitted = user.run(ROOT / "specs" / "ranges.lgo", "--set=seeds=1", "--set=test=0")
    table = load_diabetes(scaled=False, as_frame=True).data
    limits = user.predict(fitted, user.table({"age": table.age}))
    assert (table.bp > limits).mean() == pytest.approx(0.1, abs=0.01)


def test_the_nhanes_spec_runs_on_the_public_table(user, shared):
    spec, table = ROOT / "specs" / "nhanes.lgo", shared / "data" / "nhanes.csv"
    fitted = user.run(spec, "--data", table, "--set=seeds=1", "--set=test=0")
    assert [row["band"] for row in fitted.model["audit"]] == ["green"] * 8
