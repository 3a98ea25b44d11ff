"""A model as one spreadsheet formula for row 2, which finds its columns by the headers in row 1."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from lgo_dsl.data.notation import NumberNotation, Wrapping
from lgo_dsl.errors import InputError
from lgo_dsl.export.code import COMMON, Program, from_templates, labels_of, write
from lgo_dsl.export.limits import IF, with_limits
from lgo_dsl.export.reading import Reading, spellings
from lgo_dsl.expression import elementary as op
from lgo_dsl.expression.text import number_text
from lgo_dsl.expression.tree import Expression, Leaf, Level, Number, Operator, PerLevel
from lgo_dsl.result.outputs import PREDICTION, Outputs
from lgo_dsl.spec import is_time
from lgo_dsl.units.unit import ONE

MAX_LENGTH, MAX_DEPTH, MAX_STRING = 8192, 64, 255  # Excel's own limits
_DAY, _YEAR_2000 = 86_400, 946_684_800  # in seconds, the year since 1970
_RELATIONS = {each: each.name for each in op.ORDERINGS} | {op.EQUAL: "=", op.UNEQUAL: "<>"}
_TEMPLATES = {
    **{each: f"{each.name.upper()}({{}})" for each in (*COMMON, op.ABS)},
    **{each: f"{each.name.upper()}({{}},{{}})" for each in (op.MIN, op.MAX)},
    **{each: f"IF({{}}{sign}{{}},1,0)" for each, sign in _RELATIONS.items()},
    op.LOG: "LN({})",
    op.SIGMOID: "IF({0}<-709,0,1/(1+EXP(-({0}))))",  # An overflow would be an error.
    IF: "IF({},{},{})",
}


def excel_formula(outputs: Outputs) -> str:
    program = Program.of(outputs).with_levels_joined()
    parts, template = _parts(outputs)
    limited, plain = ([p.inlined(with_limits) for p in parts], [p.inlined() for p in parts])
    # Each shorter form leaves some rare rows or sheets without predictions, and gives no wrong one.
    for values, place, check in (
        (limited, _place_despite_spaces, _check),
        (limited, _place, _check),
        (plain, _place, _check),
        (plain, _place, _brief_check),
    ):
        cells = {name: f"OFFSET($A2,0,{place(each)}-1)" for name, each in program.read.items()}
        formula = template(
            [write(x, partial(_leaf, program.read, cells), _function) for x in values]
        )
        # A spreadsheet would read a blank as 0, and an unknown label as one that is not asked for.
        checks = ",".join(check(cells[name], each) for name, each in program.read.items())
        formula = f"=IF(AND({checks}),{formula},NA())" if checks else f"={formula}"
        bare = re.sub(r'"[^"]*"', "", formula)
        depth = max(accumulate((sign == "(") - (sign == ")") for sign in bare))
        if len(formula) <= MAX_LENGTH and depth <= MAX_DEPTH:
            return formula + "\n"
    is_fixed = program.tables or len(outputs.equations) > 1
    remedy = "choose another format" if is_fixed else "choose a smaller equation with --size"
    raise InputError(
        f"this formula has {len(formula):,} characters and {depth} levels, and Excel takes "
        f"{MAX_LENGTH:,} and {MAX_DEPTH}; {remedy}"
    )


def _parts(outputs: Outputs) -> tuple[list[Program], Callable[[list[str]], str]]:
    """What the formula is made of, and how. It can name no step, so each is used sparingly."""

    def program(value: Expression) -> Program:
        return Program.of(replace(outputs, values={PREDICTION: (value, ONE)})).with_levels_joined()

    trees, levels = [each.tree for each in outputs.equations], outputs.schema.target.levels
    if not outputs.labels and outputs.equations[0].link != "category":
        return [Program.of(outputs).with_levels_joined()], lambda parts: parts[0]
    if not outputs.labels:  # A probability, against the label's own log-odds: no overflow matters.
        odds = [Number(0.0), *trees]
        own = odds.pop([f"p_{label}" for label in levels].index(next(iter(outputs.values))))
        gaps = [program(op.MIN(op.SUBTRACT(each, own), Number(700.0))) for each in odds]
        return gaps, lambda parts: f"1/(1+{'+'.join(f'EXP(MAX({x},-700))' for x in parts)})"

    def likeliest(parts: list[str]) -> str:
        if outputs.cuts:
            place = f"1+SUMPRODUCT(--(({parts[0]})>{{{','.join(map(_number, outputs.cuts))}}}))"
        else:
            places, odds = ",".join(map(str, range(1, len(levels) + 1))), ",".join(["0", *parts])
            place = f"SUMPRODUCT(MATCH(MAX({odds}),CHOOSE({{{places}}},{odds}),0))"
        return f"CHOOSE({place},{','.join(map(_string, levels))})"

    return list(map(program, trees)), likeliest


def _leaf(readings: Mapping[str, Reading], cells: Mapping[str, str], node: Leaf) -> str:
    if isinstance(node, Number):
        return _number(node.value)
    reading, cell = readings[node.name], cells[node.name]
    if isinstance(node, PerLevel):
        return _lookup(cell, dict(node.values), reading)
    if isinstance(node, Level):
        labels = labels_of(node)
        return f"IF({_holds(cell, labels, reading.fill in labels, reading)},1,0)"
    if reading.column.kind == "binary":
        return f"IF({_holds(cell, reading.meaning(1), reading.fill == 1, reading)},1,0)"
    return _value(cell, reading)


def _function(operator: Operator, arguments: list[str]) -> str:
    if operator != op.POWER:
        return from_templates(_TEMPLATES, "Excel")(operator, arguments)
    # POWER takes odd roots of negative numbers, and has no 0^0.
    base, exponent = arguments
    power = f"POWER({base},{exponent})"
    if re.fullmatch(r"-?[1-9][0-9]*", exponent):
        return power
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", exponent):
        return f"IF({base}<0,NA(),{power})"
    return f"IF({exponent}=0,1,IF(AND({base}<0,MOD({exponent},1)>0),NA(),{power}))"


def _place_despite_spaces(reading: Reading) -> str:
    """Another copy of the table may have other spaces in its headers."""
    header = _string(re.sub(" +", " ", reading.header).strip(" "))
    trimmed = f"SUMPRODUCT(EXACT(TRIM($1:$1),{header})*COLUMN($1:$1))"
    quick = _place(reading)
    return f"IFERROR({quick},{trimmed})" if quick.startswith("MATCH") else quick


def _place(reading: Reading) -> str:
    """MATCH is quick, but ignores case and tells a number from its text."""
    header = reading.header
    if reading.twins[1:] or not re.search(r"[^\W\d_]", header):
        return f"SUMPRODUCT(EXACT($1:$1,{_string(header)})*COLUMN($1:$1))"
    return f"MATCH({_string(re.sub('[*?~]', lambda sign: '~' + sign[0], header))},$1:$1,0)"


def _check(cell: str, reading: Reading) -> str:
    """Whether a cell can be used. An absent column is no gap, and is never filled."""
    fills, found = reading.fill is not None, f"ISREF({cell})"
    if reading.column.kind == "number":
        usable = _is_number(cell, reading)
        if fills:
            is_gap = f"LOWER(TRIM({cell}))={_array(reading.gaps)}"
            for each in (each for each in reading.wrappings if each.factor is None):
                is_gap += f",ISNUMBER({_digits(cell, each, reading)})"
            return f"IF(ISNA({cell}),{found},OR(IFERROR({usable},0),{is_gap}))"
        return f"{usable},NOT({_is_code(cell, reading)})" if reading.gap_codes else usable
    if reading.truth is None:
        return found if fills else f"NOT({_among(cell, reading.gaps, reading)})"
    return f"{found},NOT(ISERR({cell}))," * fills + _holds(cell, reading.known, fills, reading)


def _brief_check(cell: str, reading: Reading) -> str:
    """It takes no text in a number's cell."""
    if (
        reading.column.kind != "number"
        or reading.column.origin
        or reading.notation != NumberNotation()
    ):
        return _check(cell, reading)
    if reading.fill is not None:
        return f'OR(ISNUMBER({cell}),{cell}="")'
    return f"ISNUMBER({cell})" + f",NOT({_is_code(cell, reading)})" * bool(reading.gap_codes)


def _is_number(cell: str, reading: Reading) -> str:
    if reading.column.origin:
        is_iso = f'AND(MID(TRIM({cell}),5,1)="-",VALUE({cell})>0)'
        return f"IF(ISNUMBER({cell}),{cell}<DATE(9999,12,31),{is_iso})"
    if reading.notation != NumberNotation():
        return f"ISNUMBER({_written(cell, reading)})"
    # A number stored as text must begin as it reads, or it could be a date or another locale's.
    return f"FIND(VALUE({cell}),TRIM({cell}))=1"


def _value(cell: str, reading: Reading) -> str:
    """The number in a cell that has passed its check."""
    unit = reading.column.unit
    # As text, a blank is no 0.
    value = f"VALUE({cell})" if reading.fill is None else f"VALUE(TRIM({cell}))"
    if reading.column.origin:
        seconds = f"ROUND(({value}-DATE(2000,1,1))*{_DAY},3)"
        value = f"(({seconds}+({_number(_YEAR_2000 - reading.origin)}))/{_number(unit.scale)})"
    elif reading.notation != NumberNotation():
        value = _written(cell, reading)
    else:
        value = _as_shown(value, cell, reading)
    if not isinstance(reading.fill, float):
        return value
    fill = _number(reading.fill)
    value = f"IF({_is_code(cell, reading)},{fill},{value})" if reading.gap_codes else value
    return f"IFERROR({value},{fill})"


def _as_shown(value: str, cell: str, reading: Reading) -> str:
    """A sheet stores 06:00 as a quarter of a day, and 37% as 0.37."""
    unit, shown_as = reading.column.unit, f'LEFT(CELL("format",{cell}))'
    if reading.notation.clock:  # CELL knows only a few of the formats of a time.
        return f"({value}*{_DAY}/{_number(unit.scale)})"
    if is_time(unit):
        return f'({value}*IF({shown_as}="D",{_DAY}/{_number(unit.scale)},1))'
    return f'({value}*IF({shown_as}="P",100,1))' if str(unit) in ("%", "percent") else value


def _written(cell: str, reading: Reading) -> str:
    """A number, or text in the fitted table's notation; otherwise an error value."""
    value = "NA()"
    if reading.notation.clock:
        value = _as_shown(f'(0*FIND(":",{cell})+VALUE(TRIM({cell})))', cell, reading)
    for each in reversed(reading.wrappings or [Wrapping()]):
        if each.factor is not None:
            line = "" if each.factor == 1 else f"*({_number(each.factor)})"
            line += f"+({_number(each.shift)})" * bool(each.shift)
            value = f"IFERROR({_digits(cell, each, reading)}{line},{value})"
    return f"IF(ISNUMBER({cell}),{_as_shown(cell, cell, reading)},{value})"


def _digits(cell: str, wrapping: Wrapping, reading: Reading) -> str:
    """The number inside a wrapping. A separator must part thousands, so that 12,5 is never 125."""
    mark, text = _quoted(reading.notation.decimal), f"TRIM({cell})"
    for space in (each for each in reading.notation.separators if each.isspace() and each != " "):
        text = f'SUBSTITUTE({text},"{space}"," ")'
    before, after = len(wrapping.before), len(wrapping.after)
    fits = [f"EXACT(LEFT({text},{before}),{_quoted(wrapping.before)})"] * bool(before)
    fits += [f"EXACT(RIGHT({text},{after}),{_quoted(wrapping.after)})"] * bool(after)
    if before or after:
        text = f"TRIM(MID({text},{before + 1},LEN({text})-{before + after}))"
    digits = text
    for separator in map(_quoted, reading.separators):
        distance = f"FIND({mark},{text}&{mark})-FIND({separator},{text})"
        fits.append(f"IFERROR(MOD({distance},4)=0,TRUE)")
        digits = f'SUBSTITUTE({digits},{separator},"")'
    digits = f"SUBSTITUTE({digits},{mark},MID(1/2,2,1))"  # the sheet's own decimal mark
    fits.append(f"FIND(VALUE({digits}),{digits})=1")
    return f"IF(AND({','.join(fits)}),VALUE({digits}),NA())"


def _is_code(cell: str, reading: Reading) -> str:
    return f"OR(VALUE({cell})={{{','.join(map(_number, reading.gap_codes))}}})"


def _holds(cell: str, labels: Sequence[str], if_missing: bool, reading: Reading) -> str:
    if not if_missing:
        return _among(cell, labels, reading, reading.keeps_case)
    if reading.keeps_case:
        return f"OR({_among(cell, labels, reading, True)},{_among(cell, reading.gaps, reading)})"
    return _among(cell, [*labels, *reading.gaps], reading)


def _among(cell: str, labels: Sequence[str], reading: Reading, keep_case: bool = False) -> str:
    return f"OR({_matches(cell, _forms(labels, keep_case), reading, keep_case)})"


def _lookup(cell: str, values: Mapping[str, float], reading: Reading) -> str:
    """MATCH would take a * in a label for a wildcard, so it looks for the comparison that holds."""
    keep_case = reading.keeps_case
    table = {form: x for label, x in values.items() for form in _forms([label], keep_case)}
    place = f"SUMPRODUCT(MATCH(1,--({_matches(cell, table, reading, keep_case)}),0))"
    value = f"INDEX({{{','.join(map(_number, table.values()))}}},1,{place})"
    if not isinstance(reading.fill, str):
        return value
    fill = _number(values[reading.fill]) if reading.fill in values else "NA()"
    return f"IF({_among(cell, reading.gaps, reading)},{fill},{value})"


def _forms(labels: Sequence[str], keep_case: bool) -> list[str]:
    stored_as_text = [f"{each}.0" for each in labels if re.fullmatch("-?[0-9]+", each)]
    forms = spellings([*labels, *stored_as_text], keep_case)
    return forms if keep_case else list(dict.fromkeys(map(str.lower, forms)))


def _matches(cell: str, forms: Iterable[str], reading: Reading, keep_case: bool) -> str:
    """For each form, whether the cell has it."""
    label = cell
    for space in ("CHAR(9)", "CHAR(10)", '"\u00a0"'):
        label = f'SUBSTITUTE({label},{space}," ")'
    label = f"TRIM(CLEAN({label}))"
    label = label if reading.fill is None else f'IFERROR({label},"")'  # #N/A is a gap.
    return f"EXACT({label},{_array(forms)})" if keep_case else f"LOWER({label})={_array(forms)}"


def _array(labels: Iterable[str]) -> str:
    return "{" + ",".join(map(_quoted, labels)) + "}"


def _string(text: str) -> str:
    """On one line, whatever the text holds."""
    return re.sub(r"[\x00-\x1f]", lambda sign: f'"&CHAR({ord(sign[0])})&"', _quoted(text))


def _quoted(text: str) -> str:
    if len(text) > MAX_STRING:
        raise InputError(f"Excel takes {MAX_STRING} characters of text, and '{text}' has more")
    return '"' + text.replace('"', '""') + '"'


def _number(value: float) -> str:
    return number_text(value).upper()
