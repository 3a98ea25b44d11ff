"""`lgo-dsl plugins`."""

from pathlib import Path

from lgo_dsl.cli.terminal import heading, plural, show, table, warn
from lgo_dsl.errors import InputError, Notice
from lgo_dsl.expression.dimensions import Inference, Measure, UnitClash
from lgo_dsl.expression.tree import Operator
from lgo_dsl.operators.plugins import Plugin, Plugins, read_plugin


def plugins_command(plugins: Plugins, check: Path | None) -> None:
    if check is not None:
        _check(check)
        return
    for name in plugins.names:
        try:
            plugin = plugins.load(name)
        except InputError as error:
            warn([Notice("plugin", str(error))])
            continue
        _list(plugin)


def _check(file: Path) -> None:
    from lgo_dsl.workflow import contract  # JAX loads slowly.

    contract.check_members(plugin := read_plugin(file))
    _list(plugin)
    show()
    for members, kind, clauses in (
        (plugin.operators, "operator", contract.CLAUSES),
        (plugin.likelihoods, "likelihood", contract.LIKELIHOOD_CLAUSES),
    ):
        if members:
            show(f"The contract holds for {plural(len(members), kind)}: {', '.join(clauses)}.")


def _list(plugin: Plugin) -> None:
    heading(plugin.name)
    if listed := sorted(
        plugin.operators, key=lambda each: each.name.isidentifier()
    ):  # Signs first.
        rows = [(_usage(each), _unit_rule(each), each.doc) for each in listed]
        table(("operator", "units", "what it is"), rows)
    if plugin.likelihoods:
        table(("errors =", "what it fits"), [(e.usage, e.operator.doc) for e in plugin.likelihoods])


def _usage(operator: Operator) -> str:
    return operator.signature if operator.name.isidentifier() else f"x {operator.name} y"


def _unit_rule(operator: Operator) -> str:
    """Each argument's unit and the result's, in terms of those that are free; 1 is no unit."""
    if operator.kernel and operator.kernel.rule == "power":
        return "[x], a fixed n → [x]^n; else 1, 1 → 1"
    inference = Inference()
    units = [inference.unknown() for _ in operator.parameters]
    try:
        result = inference.apply(operator, [Measure(unit) for unit in units]).unit
    except UnitClash:
        return "its body mixes units"
    *arguments, returned = (str(inference.resolve(unit)) or "1" for unit in (*units, result))
    rule = f"{', '.join(arguments)} → {returned}"
    for unit, (name, _) in reversed(list(zip(units, operator.parameters, strict=True))):
        rule = rule.replace(str(unit), f"[{name}]")
    return rule
