import html
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.special import expit

from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.report.curves import partial_effect
from lgo_dsl.report.mathml import typeset
from lgo_dsl.report.predictions import Predicted, net_benefit
from lgo_dsl.result.store import load
from lgo_dsl.workflow.loading.reading import open_spec, read_rows

RNG = np.random.default_rng(2)
X, Z, NOISE = RNG.uniform(0, 10, 400), *RNG.normal(size=(2, 400))
NAME = '<script>alert("$\\frac$")</script>'
SPEC = f"""
data "data.csv" {{ missing = drop }}
input `{NAME}`: [mg] from "x"
input z
param a
param b
anchor `{NAME}` > 5.2 [mg] {{ source = "<img src=x onerror=alert(1)>" }}
anchor z > 1
model `../m` {{ formula = a * (`{NAME}` > 5 [mg]) + b * z; seeds = 1, 2 }}
"""
LINE = "data grid(9)\ninput x in 0..8\ntarget y = 2 * x\nmodel m { formula = x; test = 0 }"


def words_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def in_chromium(path, folder):
    """The page as a browser has parsed it."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is absent")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    command = [chromium, *options, f"--user-data-dir={folder}", "--dump-dom", path.as_uri()]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()


@pytest.mark.parametrize(
    ("target", "said", "unsaid"),
    [
        ("y", ["Residuals", "least-squares linear regression"], ["stratified", "log-odds"]),
        ("died: binary", ["ROC", "Calibration", "stratified", "sensitivity"], ["Residuals"]),
    ],
)
def test_the_report_is_one_offline_page_on_which_text_stays_text(user, target, said, unsaid):
    y = 2 * (X > 5) + Z + 0.3 * NOISE
    died = 1 * (np.random.default_rng(3).random(400) < expit(y))
    user.table({"x": [*X, 1], "z": [*Z, ""], "y": [*y, 1], "died": [*died, 1]})
    fitted = user.run(SPEC + f"target {target}", report=True)
    pdfs = sorted((fitted.folder / "figures").iterdir())
    kinds = "accuracy", "effects", "fit", "gates"
    assert [path.name for path in pdfs] == [f"1-_m-{kind}.pdf" for kind in kinds]
    assert all(path.read_bytes().startswith(b"%PDF") for path in pdfs)

    def check(page):
        assert not re.search(r'<script|<img|<link|https?:|href="[^#]|url\([^#]', page)
        assert (page.count("<svg"), "<math" in page) == (4, True)
        assert '<span class="k">anchor</span>' in page
        words = words_of(page)
        always = [f"`{NAME}` > 5.2", f"`{NAME}` [mg]", "✓ green", "– absent", "profile likelihood"]
        always += ["400 rows", "1 with a missing value", fitted.result["provenance"]["data_sha256"]]
        assert [each for each in always + said if each not in words] == []
        assert [each for each in [*unsaid, "weights", "was given"] if each in words] == []

    check((fitted.folder / "report.html").read_text("utf-8"))
    check(in_chromium(fitted.folder / "report.html", user.folder / "profile"))


def test_a_partial_effect_is_the_gate_s_own_whatever_else_goes_with_its_argument(user):
    z = X / 3 + Z
    user.table({"x": X, "z": z, "y": 2 * (X > 5) + 4 * z + 0.1 * NOISE})
    fitted = user.run(SPEC + "target y")
    spec, table = open_spec(user.folder / "spec.lgo", Plugins([]))
    equation = load(fitted.folder, Plugins([])).models[0].equation
    effect = partial_effect(equation.gates[0], equation, spec, read_rows(spec, table)[0])
    base = effect.curve[0]
    assert effect.curve - base == pytest.approx(2 * (effect.grid > 5), abs=0.03)
    assert effect.observed.mean - base == pytest.approx(2 * (effect.observed.x > 5), abs=0.1)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("a - (b - c)", "a | − ( b − c )"),
        ("(a + b) / -c", "mfrac{a + b; − c}"),
        ("2e-5^(1 + x)", "msup{( 2 × msup{10; −5} ); 1 + x}"),
        ('2 * (x >= 3 [m/s^2] or not g == "<b>")', "2 ⋅ [ x ≥ 3 msup{m/s; 2} or not g = “<b>” ]"),
        ("sqrt(abs(x)) + min(x, 38 [degC])", "msqrt{| x |} | + min ( x , 38 °C )"),
    ],
)
def test_mathml_keeps_the_structure_of_an_equation(written, expected):
    def outline(element):
        parts = [outline(each) for each in element] or [element.text.strip()]
        nested = element.tag in ("mfrac", "msup", "msqrt")
        return f"{element.tag}{{{'; '.join(parts)}}}" if nested else " ".join(parts)

    assert " | ".join(outline(ElementTree.fromstring(t)) for t in typeset(written)) == expected


def test_net_benefit_is_that_of_its_definition():
    risks = expit(Z)
    died = 1.0 * (np.random.default_rng(3).random(400) < risks)
    cuts = np.array([0.2, 0.5, 0.7])
    treated = risks[:, None] >= cuts
    worth = died[:, None] - (1 - died[:, None]) * cuts / (1 - cuts)
    ours, of_all = net_benefit(Predicted(risks, died, np.ones(400)), cuts)
    assert ours == pytest.approx((treated * worth).mean(axis=0))
    assert of_all == pytest.approx(worth.mean(axis=0))


def test_a_fault_in_drawing_keeps_the_result_and_no_older_report(user, monkeypatch):
    folder = user.run(LINE, report=True).folder
    assert "No rows were held out" in (folder / "report.html").read_text("utf-8")
    monkeypatch.setattr("lgo_dsl.report.page.as_svg", lambda *_: 1 / 0)
    outcome = user.command("run", "spec.lgo", "--out", folder, "--force", "--set", "formula=3 * x")
    assert (outcome.status, "not the whole report" in outcome.err) == (0, True)
    assert user.output("export", folder, "--format", "sympy") == "3 * x\n"
    assert not [*folder.glob("*.html"), *folder.glob("figures/*")]
