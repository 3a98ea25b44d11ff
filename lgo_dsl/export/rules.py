"""An equation's thresholds as YAML rules, to be kept under version control."""

from dataclasses import asdict
from typing import Any

import yaml

from lgo_dsl.audit.anchors import anchored
from lgo_dsl.audit.gates import Gate
from lgo_dsl.data.dataset import needed_by
from lgo_dsl.expression.text import quantity_text, text
from lgo_dsl.expression.tree import PerLevel, names_in, walk
from lgo_dsl.result.records import Equation, FittedModel, Result
from lgo_dsl.spec import Anchor, Column

RULES_FORMAT = 1


def rules_yaml(result: Result, model: FittedModel, equation: Equation) -> str:
    anchors = result.declarations.anchors if result.declarations else ()
    origin, schema = result.provenance, result.schema
    equations = model.equations if len(model.equations) > 1 else (equation,)
    read = (name for each in equations for name in names_in(each.prediction))
    document = {
        "format": RULES_FORMAT,
        "version": result.version,
        "model": model.name,
        "spec_sha256": origin and origin.spec_sha256,
        "data_sha256": origin and origin.data_sha256,
        "rows": result.rows,
        "target": _column(schema.target),
        "inputs": [_column(each) for each in needed_by(read, schema.inputs)],
        **_equation(equation),
        **(
            {"equations": [{"target": e.target, **_equation(e)} for e in equations]}
            if equations[1:]
            else {}
        ),
        "rules": [
            _rule(gate, anchors, matches.get(gate))
            | ({"target": e.target} if equations[1:] else {})
            for e in equations
            for matches in [anchored(anchors, e.gates, result.profile)]
            for gate in e.gates
        ],
        "anchors": [_anchor(anchor) for anchor in anchors],
    }
    return str(yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=100))


def _equation(equation: Equation) -> dict[str, Any]:
    """With what it takes to compute a prediction from its text."""
    tables = (node for node in walk(equation.tree) if isinstance(node, PerLevel))
    further = {
        "intercepts": list(equation.intercepts) if equation.link == "ordinal" else None,
        "per": {each.label: {"of": each.name, "values": dict(each.values)} for each in tables},
    }
    stated = {key: value for key, value in further.items() if value}
    return {"equation": text(equation.prediction), "shrunken": equation.shrunken, **stated}


def _column(column: Column) -> dict[str, Any]:
    fields = {
        "header": column.header,
        "definition": column.definition and text(column.definition),
        "positive": column.positive,
        "origin": column.origin,
        "levels": list(column.levels) or None,
        "horizon": column.horizon and quantity_text(column.horizon.value, column.horizon.unit),
    }
    stated = {key: value for key, value in fields.items() if value is not None}
    return {"name": column.name, "kind": column.kind, "unit": str(column.unit), **stated}


def _rule(
    gate: Gate, anchors: tuple[Anchor, ...], match: tuple[int, float] | None
) -> dict[str, Any]:
    sign = {"above": ">", "below": "<", None: None}[None if gate.kind == "kink" else gate.side]
    return {
        "argument": gate.argument,
        "relation": sign and sign + "=" * (gate.tie == gate.side),
        "kind": gate.kind,
        "side": gate.side,
        "threshold": float(gate.threshold),
        "unit": str(gate.unit),
        "when": gate.when,
        "width": gate.width,
        "interval": gate.interval and list(gate.interval),
        "established": gate.established,
        "incidence": gate.incidence,
        "flag": gate.flag,
        "below": gate.below and asdict(gate.below),
        "above": gate.above and asdict(gate.above),
        "anchor": match and float(match[1]),
        "source": match and anchors[match[0]].source,
    }


def _anchor(anchor: Anchor) -> dict[str, Any]:
    """As `lgo-dsl audit --anchors` reads one."""
    return {
        "argument": text(anchor.argument),
        "relation": anchor.relation,
        "anchor": anchor.value,
        "unit": str(anchor.unit),
        "when": anchor.when and text(anchor.when),
        "source": anchor.source,
    }
