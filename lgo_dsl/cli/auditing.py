"""`lgo-dsl audit`."""

import json
from pathlib import Path

from lgo_dsl.cli.terminal import heading, show, warn
from lgo_dsl.cli.thresholds import print_audit, print_thresholds
from lgo_dsl.operators.plugins import Plugins
from lgo_dsl.result.codec import Encoder
from lgo_dsl.result.numerals import plural
from lgo_dsl.result.store import load
from lgo_dsl.workflow.auditing import audit_again


def audit_command(
    run: Path,
    anchors: Path | None,
    data: Path | None,
    as_json: bool,
    name: str | None,
    plugins: Plugins,
) -> None:
    result = load(run, plugins)
    models = result.models if name is None else (result.model(name),)
    audits, notices = audit_again(result, models, anchors, data, plugins)
    warn(notices)
    pairs = list(zip(models, audits, strict=True))
    if as_json:
        listed = [{"model": m.name, **Encoder().encode(row)} for m, rows in pairs for row in rows]
        print(json.dumps(listed, indent=1, ensure_ascii=False, allow_nan=False))
        return
    for model, rows in pairs:
        heading(f"Model {model.name}", plural(len(model.runs), "seed"))
        for equation in model.system():
            if equation.gates and model.equations[1:]:
                heading(f"For {equation.target}")
            print_thresholds(equation.gates)
        print_audit(rows)
    if not any(audits):
        show()
        show("This run has no anchors; give some with --anchors FILE.")
