import tomllib

from conftest import ROOT


def test_a_wheel_would_hold_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    folders = {path.parent.relative_to(ROOT) for path in ROOT.glob("lgo_dsl/**/*.py")}
    assert {".".join(each.parts) for each in folders} - {*listed["packages"]} == set()
