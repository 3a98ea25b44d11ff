"""Dates, clock times and durations, as tables write them."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from lgo_dsl.spec import DateOrder

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
SERIAL_ORIGIN = datetime(1899, 12, 30)

# From 1990 on. A smaller count could be SAS's or Stata's, from 1960.
_SERIAL = re.compile(r"(3[3-9]|[45][0-9])[0-9]{3}([.,][0-9]+)?")
_CLOCK = r"([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9]))?([.,][0-9]+)?\s*([AaPp][Mm])?"
_DURATION = re.compile(rf"(?:(-?[0-9]{{1,6}}) days?,?\s*\+?)?(?:{_CLOCK})?")
_TIME_AFTER_DATE = re.compile(rf"(?:,?\s+|T|(?<=[a-zA-Z][0-9]{{4}}):)({_CLOCK})$")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].*)?|(19|20)[0-9]{6}(\.0)?")
_NUMERIC = re.compile(r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{1,4})")
_NAMED = (
    re.compile(r"(?P<d>[0-9]{1,2})[-/. ]*(?P<m>[a-z]{3,9})[-/., ]*(?P<y>[0-9]{2}|[0-9]{4})"),
    re.compile(r"(?P<m>[a-z]{3,9})\.?(?: (?P<d>[0-9]{1,2}),?)?[- ](?P<y>[0-9]{4})"),
    re.compile(r"(?P<y>(?:1[89]|20)[0-9]{2})-(?P<m>[0-9]{2})(?P<d>)"),
)


def instant(cell: str, order: DateOrder | None) -> datetime | None:
    """A time with a zone is given in UTC. `order` is that of a date such as 03/04/2021."""
    with suppress(ValueError, OverflowError):
        if _ISO.fullmatch(cell):
            with suppress(ValueError):
                found = datetime.fromisoformat(cell.removesuffix(" UTC").removesuffix(".0"))
                return found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
        clock = _TIME_AFTER_DATE.search(cell)
        if fields := _fields(cell[: clock.start()] if clock else cell, order):
            return datetime(*fields) + (duration(clock[1]) or timedelta() if clock else timedelta())
    return None


def names_dates(header: str) -> bool:
    return bool(
        re.search(r"(?i:(^|[\W_])(date|datum|datetime|timestamp)($|[\W_]))|[a-z]Date", header)
    )


def without_serials(header: str, cells: Iterable[str]) -> list[str]:
    """A spreadsheet's date that lost its format is a count of days, such as 43902."""
    if not names_dates(header):
        return list(cells)
    return [
        str(SERIAL_ORIGIN + timedelta(seconds=round(float(cell.replace(",", ".")) * 86_400)))
        if _SERIAL.fullmatch(cell)
        else cell
        for cell in cells
    ]


def is_date(cell: str) -> bool:
    return any(instant(cell, order) for order in ORDERS)


def possible_orders(cells: Collection[str]) -> tuple[list[DateOrder], str | None]:
    """The orders under which most of the cells are dates, and a cell on which those disagree."""
    days = list(dict.fromkeys(_TIME_AFTER_DATE.sub("", c) for c in cells if not _ISO.match(c)))
    read = {order: [instant(day, order) for day in days] for order in ORDERS}
    fewest = min(each.count(None) for each in read.values())
    orders = [order for order in ORDERS if read[order].count(None) == fewest]
    doubtful = (day for i, day in enumerate(days) if len({read[each][i] for each in orders}) > 1)
    return orders, next(doubtful, None)


def duration(cell: str) -> timedelta | None:
    """A length of time, or a clock's since midnight. 4:35 is in hours, and 4:35.2 in minutes."""
    if not cell or not (found := _DURATION.fullmatch(cell)):
        return None
    days, *fields, fraction, half = found.groups("")
    if fraction and not fields[2]:
        fields = ["", *fields[:2]]
    hours, minutes, seconds = (int(each or 0) for each in fields)
    if half:
        hours = hours % 12 + 12 * (half.lower() == "pm")
    part = float(fraction.replace(",", ".") or 0)
    return timedelta(int(days or 0), seconds + part, minutes=minutes, hours=hours)


def _fields(text: str, order: DateOrder | None) -> tuple[int, int, int] | None:
    if numeric := _NUMERIC.fullmatch(text):
        first, mark, second, third = numeric.groups()
        # Nobody puts the month first and parts it with a point.
        order = "ymd" if len(first) == 4 else "dmy" if mark == "." else order
        if order is None:
            return None
        fields = dict(zip(order, (first, second, third), strict=True))
    elif named := next(filter(None, (each.fullmatch(text.lower()) for each in _NAMED)), None):
        fields = named.groupdict()
    else:
        return None
    months = [n for n, name in enumerate(MONTHS, 1) if name.startswith(fields["m"])]
    if len(fields["y"]) not in (2, 4):
        return None
    year = int(fields["y"])
    if len(fields["y"]) == 2:  # Tables record the past: a year of 45 is a birth in 1945.
        year += 2000 if 2000 + year <= date.today().year + 10 else 1900
    return year, months[0] if months else int(fields["m"]), int(fields["d"] or 1)
