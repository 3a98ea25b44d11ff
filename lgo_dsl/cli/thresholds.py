"""The tables of an equation's thresholds, and of the audit."""

from collections.abc import Sequence
from dataclasses import astuple
from itertools import repeat

from rich.text import Text

from lgo_dsl.audit.anchors import AuditRow, Discrimination
from lgo_dsl.audit.gates import Gate
from lgo_dsl.cli.terminal import figure, heading, show, table
from lgo_dsl.result.numerals import interval_text
from lgo_dsl.result.wording import (
    NOT_ESTABLISHED,
    anchor_text,
    counted,
    cut_text,
    cut_title,
    remarks,
    width_text,
)

_COLOURS = {"green": "green", "yellow": "yellow", "red": "red", "absent": "dim"}
_FLAGS: dict[str | None, str] = {
    "always on": "the gate is on for every row, so it acts as a constant or a curve",
    "inactive": "it switches or bends on no row",
    "tail": "the cut lies far in a tail, where few rows speak for it",
}


def print_thresholds(gates: Sequence[Gate], owners: Sequence[str] = ()) -> None:
    """`owners` names each gate's equation, where there are several."""
    if not gates:
        return
    heading("Thresholds", f"of the equation{'s' * any(owners)} above")
    header = "of", "argument", cut_title(gates), "unit", "95% interval", "width", "established"
    rows = ((owner, *_gate(gate)) for gate, owner in zip(gates, owners or repeat(""), strict=False))
    table((*header, f"{counted(gates)} below | above", "seeds", "when"), rows)
    for gate in (each for each in gates if each.flag):
        show(f"  {gate.argument} {cut_text(gate)}: {_FLAGS[gate.flag]}.")
    if any(gate.established is False for gate in gates):
        show(f"  {NOT_ESTABLISHED}")


def print_audit(rows: Sequence[AuditRow]) -> None:
    if not rows:
        return
    heading("Audit", "thresholds across the seeds, against the anchors")
    header = "anchor", "unit", "median [Q1, Q3]", "found", "deviation", "band", "source"
    table(header, map(_audit_row, rows))
    for remark in (each for row in rows for each in remarks(row)):
        show(f"  {remark}")
    if checked := [row for row in rows if row.at_anchor]:
        heading("Each cut alone", "sensitivity / specificity / balanced accuracy")
        cells = ((anchor_text(row), _rates(row.at_cut), _rates(row.at_anchor)) for row in checked)
        table(("anchor", "at our median", "at the anchor"), cells)


def _rates(found: Discrimination | None) -> str:
    return " / ".join(f"{rate:.3f}" for rate in astuple(found)) if found else "–"


def _gate(gate: Gate) -> Sequence[str]:
    sides = (
        f"{side.rows:,}" + ("" if side.events is None else f" ({side.events:,})")
        for side in (gate.below, gate.above)
        if side
    )
    return (
        gate.argument,
        cut_text(gate),
        str(gate.unit),
        interval_text(gate.interval),
        width_text(gate),
        {True: "yes", False: "no", None: ""}[gate.established],
        " | ".join(sides),
        "" if gate.incidence is None else f"{gate.incidence:.0%}",
        gate.when or "",
    )


def _audit_row(row: AuditRow) -> Sequence[str | Text]:
    median, q1, q3 = (figure(each, 5) for each in (row.median, row.q1, row.q3))
    found = "–" if row.median is None else f"{median} [{q1}, {q3}]"
    deviation = "–" if row.deviation is None else f"{row.deviation:.1%}"
    band = Text(row.band, _COLOURS[row.band])
    return (
        anchor_text(row),
        str(row.unit),
        found,
        f"{row.incidence:.0%}",
        deviation,
        band,
        row.source or "",
    )
