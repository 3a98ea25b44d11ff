"""SQL that reads a number from text, in the notation of the fitted table."""

from collections.abc import Callable

from lgo_dsl.export.reading import Reading
from lgo_dsl.export.sql_dialects import SqlDialect, sql_string

Named = Callable[[str], str]  # gives code a name, by which a later step reads it


def written_number(
    text: str, reading: Reading, dialect: SqlDialect, named: Named
) -> tuple[list[str], list[str]]:
    """Values of which the first that is not NULL counts, and conditions that mean a gap."""
    values, gaps = [], []
    for each in reading.wrappings:
        before, after = len(each.before), len(each.after)
        fits = [f"length({text}) > {before + after}"]
        fits += [f"substr({text}, 1, {before}) = {sql_string(each.before)}"] * bool(before)
        fits += [f"substr({text}, length({text}) - {after - 1}) = {sql_string(each.after)}"] * bool(
            after
        )
        inner = f"trim(substr({text}, {before + 1}, length({text}) - {before + after}))"
        digits = named(f"CASE WHEN {' AND '.join(fits)} THEN {inner} END")
        number = named(dialect.number.format(named(_plain(digits, reading, dialect))))
        if each.factor is None:
            gaps.append(f"{number} IS NOT NULL")
        else:
            values.append(f"{number} * ({each.factor!r}) + ({each.shift!r})")
    if reading.notation.clock:
        values.append(f"({_seconds(text, dialect, named)}) / {reading.notation.clock!r}")
    return values, gaps


def _plain(digits: str, reading: Reading, dialect: SqlDialect) -> str:
    """A separator is dropped only where it parts thousands, so that 12,5 is never 125."""
    mark, code = sql_string(reading.notation.decimal), digits
    for separator in map(sql_string, reading.separators):
        first = f"{dialect.position}({digits}, {separator})"
        distance = f"{dialect.position}({digits} || {mark}, {mark}) - {first}"
        parts_thousands = f"{distance} > 0 AND ({distance}) % 4 = 0"
        code = f"replace({code}, {separator}, CASE WHEN {parts_thousands} THEN '' ELSE '?' END)"
    return f"replace({code}, {mark}, '.')"


def _seconds(text: str, dialect: SqlDialect, named: Named) -> str:
    """Of 8:30, 8:30 PM, 1:05:20, 2 days 01:05:20, or 4:35.2, which is in minutes."""

    def number(code: str) -> str:
        return named(dialect.number.format(named(code)))

    def place(within: str, sought: str) -> str:
        return f"{dialect.position}({within}, '{sought}')"

    def up_to(within: str, sought: str) -> str:
        at = place(within, sought)
        return f"CASE WHEN {at} > 0 THEN trim(substr({within}, 1, {at} - 1)) END"

    whole = named(f"lower({text})")
    day = place(whole, "day")
    after_days = (
        f"CASE WHEN {day} > 0 THEN ltrim(substr({whole}, {day} + 3), 's,+ ') ELSE {whole} END"
    )
    short = named(f"replace(trim(replace(replace({after_days}, 'am', ''), 'pm', '')), ',', '.')")
    clock = named(
        f"CASE WHEN {short} LIKE '%:__:__%' THEN {short} WHEN {short} LIKE '%:__.%' "
        f"THEN '0:' || substr('0' || {short}, {place(short, ':')} - 1) "
        f"WHEN {short} LIKE '%:__' THEN {short} || ':00' END"
    )
    days, hours = number(up_to(whole, "day")), number(up_to(clock, ":"))
    minutes = number(f"substr({clock}, {place(clock, ':')} + 1, 2)")
    seconds = number(f"substr({clock}, {place(clock, ':')} + 4)")
    half = (
        f"CASE WHEN {whole} LIKE '%pm' AND {hours} < 12 THEN 12 "
        f"WHEN {whole} LIKE '%am' AND {hours} = 12 THEN -12 ELSE 0 END"
    )
    return f"86400 * coalesce({days}, 0) + 3600 * ({hours} + {half}) + 60 * {minutes} + {seconds}"
