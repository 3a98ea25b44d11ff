import io
import json
import os
import runpy
import sys
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from textwrap import dedent
from unittest.mock import patch

import numpy as np
import pytest
import sympy
from hypothesis import HealthCheck, settings

from lgo_dsl.cli.app import main
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.workflow.loading.reading import open_spec, read_rows

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """The command line keeps compiled programs, which should not go to a developer's home."""
    with patch.dict(os.environ, XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache"))):
        yield


@pytest.fixture
def shared():
    """The folder of public data and example specs beside the checkout, which a clone may lack."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the shared data folder is absent")
    return folder


@pytest.fixture(scope="session")
def run_postgres():
    from programs import postgres_server

    with postgres_server() as run:
        yield run


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@dataclass
class Fitted:
    folder: Path
    out: str
    err: str
    result: dict

    @property
    def model(self):
        return self.result["models"][0]

    @property
    def equation(self):
        return self.model["equation"]

    @property
    def params(self):
        return {each["name"]: each["value"] for each in self.equation["params"]}


class User:
    """Writes files and types commands in an empty folder. Commands run in this process."""

    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch, self._runs = folder, monkeypatch, count()
        monkeypatch.chdir(folder)

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return name

    def table(self, columns, name="data.csv"):
        def cell(value):
            return (
                '"' + str(value).replace('"', '""') + '"' if isinstance(value, str) else repr(value)
            )

        rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
        return self.write(
            name, "".join(",".join(map(cell, row)) + "\n" for row in [columns, *rows])
        )

    def command(self, *arguments):
        out, err = (io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2))
        self._monkeypatch.setattr(sys, "argv", ["lgo-dsl", *map(str, arguments)])
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *(s.buffer.getvalue().decode() for s in (out, err)))

    def output(self, *arguments):
        outcome = self.command(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def run(self, spec, *arguments, report=False):
        """Run a spec, given as its text or its Path."""
        path = spec if isinstance(spec, Path) else self.write("spec.lgo", spec)
        folder = self.folder / f"run{next(self._runs)}"
        no_report = patch("lgo_dsl.workflow.folder.save_report", return_value=[])
        with nullcontext() if report else no_report:  # Drawing takes longer than most fits.
            outcome = self.command("run", path, "--out", folder, "--jobs", 1, *arguments)
        assert outcome.status == 0, outcome.err
        result = json.loads((folder / "result.json").read_text("utf-8"))
        return Fitted(folder, outcome.out, outcome.err, result)

    def rows(self, spec):
        """The rows that a spec's text reads, and the warnings as one text."""
        path = self.folder / self.write("spec.lgo", spec)
        dataset, notices = read_rows(*open_spec(path, Plugins()))
        return dataset, "\n".join(notice.message for notice in notices)

    def refusal(self, spec, command="check"):
        """The message with which a spec is refused."""
        outcome = self.command(command, self.write("spec.lgo", spec))
        assert (outcome.status, outcome.out) == (2, "")
        return outcome.err

    def predict(self, fitted, table="data.csv", *arguments):
        lines = self.output("predict", fitted.folder, table, *arguments).splitlines()[1:]
        return np.array([float(line.partition(",")[0] or "nan") for line in lines])

    def exported_python(self, fitted, columns, *arguments):
        code = self.output("export", fitted.folder, "--format", "python", *arguments)
        (self.folder / "exported.py").write_text(code, encoding="utf-8")
        return runpy.run_path("exported.py")["predict"](columns)

    def exported_sympy(self, fitted, columns, *arguments):
        """`columns` goes by the inputs' names."""
        form = sympy.sympify(self.output("export", fitted.folder, "--format", "sympy", *arguments))
        neutral = {symbol: sympy.Dummy() for symbol in form.free_symbols}
        function = sympy.lambdify(list(neutral.values()), form.xreplace(neutral), "scipy")
        with np.errstate(all="ignore"):
            values = function(*(np.asarray(columns[symbol.name], float) for symbol in neutral))
        return values + np.zeros(len(next(iter(columns.values()))))


@pytest.fixture
def user(tmp_path, monkeypatch):
    return User(tmp_path, monkeypatch)
