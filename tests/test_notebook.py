"""`%%lgo` in a real kernel, and a model's figures."""

import pickle
import re

import numpy as np
import pytest
from conftest import ROOT
from jupyter_client.manager import run_kernel

import lgo_dsl

X = np.linspace(1, 9, 30)
ROWS = {"x": X, "y": 2 * X + np.sin(9 * X)}
SPEC = "input x: [s]\ntarget y: [m]\nparam v\nmodel m { formula = v * x; seeds = 1..2 }\n"


def test_the_manuals_cells_run_in_a_kernel(user, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(user.folder / "ipython"))
    page = (ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    with run_kernel() as kernel:

        def shown(code):
            messages = []
            reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
            contents = [each["content"] for each in messages]
            data = {k: v for each in contents for k, v in each.get("data", {}).items()}
            return reply["content"]["status"], data, "".join(c.get("text", "") for c in contents)

        cells = [shown(each) for each in re.findall(r"```ipython\n(.*?)```", page, re.S)]
        assert [status for status, *_ in cells] == ["ok"] * 3
        _, (_, result, _), (_, figure, _) = cells
        assert all(tag in result["text/html"] for tag in ("<math", "<table", "<svg"))
        assert "9.8" in result["text/plain"]
        assert "image/png" in figure

        status, _, printed = shown("%%lgo drops\ninput t: [s]\ntarget h: [m]\nmodel m { tset = 0 }")
        assert (status, ":4:" in printed, "test" in printed) == ("error", True, True)
        assert "no variable 'drop'" in shown("%%lgo drop\n" + SPEC)[2]


def test_a_saved_run_is_drawn_from_its_own_table_alone(user):
    fresh = lgo_dsl.run(SPEC, ROWS, out="run", seeds=1)["m"]
    saved = lgo_dsl.load("run")["m"]
    for figures in (fresh.plot(), saved.plot(ROWS)):
        assert [*figures] == ["curves", "accuracy", "fit"]
        rows, curve = figures["curves"].axes[0].lines
        assert rows.get_xydata() == pytest.approx(np.transpose([*ROWS.values()]))
        assert curve.get_ydata() == pytest.approx(fresh.params[0]["value"] * curve.get_xdata())
    assert "<math" in saved._repr_html_()
    with pytest.raises(lgo_dsl.InputError, match="not the table that was fitted"):
        saved.plot(ROWS | {"y": X})
    with pytest.raises(lgo_dsl.InputError, match="holds no rows"):
        pickle.loads(pickle.dumps(fresh)).plot()  # noqa: S301
