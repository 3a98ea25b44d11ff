"""The functions that an exported Python module may need, each before those that it calls."""

from lgo_dsl.export.reading import NUMERAL

HELPERS = {
    "_test": '''
def _test(x, relation, y):
    """1 or 0, and NaN where a side is NaN."""
    holds = {">": x > y, ">=": x >= y, "<": x < y, "<=": x <= y, "==": x == y, "!=": x != y}
    return np.where(np.isnan(x) | np.isnan(y), np.nan, holds[relation])
''',
    "_sigmoid": """
def _sigmoid(x):
    return 1 / (1 + np.exp(-x))
""",
    "_power": """
def _power(x, y):
    return np.where(np.isnan(x) | np.isnan(y), np.nan, np.power(x, y))
""",
    "_numbers": f'''
def _numbers(cells, missing, codes, fill):
    """A gap takes the fill. Text that is neither a gap nor a number is NaN."""
    values = np.asarray(cells)
    if values.dtype.kind in "biuf":
        # Through its digits, a 4-byte 1.2 stays 1.2.
        is_short = values.dtype.kind == "f" and values.itemsize < 8
        values = (values.astype(str) if is_short else values).astype(float)
        gaps = np.isnan(values)
    else:
        numeral = re.compile("{NUMERAL}")
        cells = [_text(cell) for cell in cells]
        values = np.array([cell if numeral.fullmatch(cell) else "nan" for cell in cells], float)
        gaps = np.array([cell.casefold() in missing for cell in cells], bool)
    return _finite(np.where(gaps | np.isin(values, codes), fill, values))
''',
    "_digits": f'''
def _digits(cell, decimal, separators, wrappings):
    """The number in text such as 12,5, $1,200 or 12 mg; None for a gap, or else the cell."""
    for before, after, factor, shift in wrappings if isinstance(cell, str) else ():
        if (text := _text(cell)).startswith(before) and text.endswith(after):
            digits = text[len(before) : len(text) - len(after)].strip()
            for sign in separators:
                digits = re.sub(re.escape(sign) + "(?=[0-9]{{3}}(?![0-9]))", "", digits)
            if re.fullmatch("{NUMERAL}", digits := digits.replace(decimal, ".")):
                return None if factor is None else float(digits) * factor + shift
    return cell
''',
    "_clock": r'''
def _clock(cell, seconds):
    """A time such as 8:30, 1:05:20 or 4:35.2, in units of so many seconds; or else the cell."""
    days, clock = r"(?:(-?\d+) days?,? ?\+?)?", r"(\d+):(\d\d)(?::(\d\d))?([.,]\d+)? ?([ap]m)?"
    if not (found := re.fullmatch(days + clock, _text(cell).lower())):
        return cell
    day, *fields, part, half = found.groups("")
    h, m, s = (int(each or 0) for each in (["", *fields[:2]] if part and not fields[2] else fields))
    h = h % 12 + 12 * (half == "pm") if half else h
    whole = 86400 * int(day or 0) + 3600 * h + 60 * m + s
    return (whole + float(part.replace(",", ".") or 0)) / seconds
''',
    "_elapsed": r'''
def _elapsed(cell, missing, origin, seconds, order):
    """A date as the time since the origin, in units of so many seconds; None for a gap."""
    if (text := _text(cell)).casefold() in (*missing, "nat"):
        return None
    if found := re.fullmatch(r"([0-9]{1,2})([-/.])([0-9]{1,2})\2([0-9]{4})(.*)", text):
        first, mark, second, year, clock = found.groups()
        orders = {"dmy": (first, second), "mdy": (second, first)}
        day, month = orders.get("dmy" if mark == "." else order, ("", ""))
        text = f"{year}-{month:0>2}-{day:0>2}{clock}"
    try:
        instant = datetime.fromisoformat(text)
    except ValueError:
        return "no date"
    instant = instant.replace(tzinfo=None) - (instant.utcoffset() or timedelta())
    return (instant - datetime.fromisoformat(origin)).total_seconds() / seconds
''',
    "_binary": """
def _binary(labels, truth, otherwise):
    return np.array([truth.get(label, otherwise) for label in labels], float)
""",
    "_is": '''
def _is(labels, wanted, known):
    """1 or 0, and NaN for a label that is missing or was not in the data."""
    return np.where(np.isin(labels, known), np.isin(labels, wanted), np.nan)
''',
    "_lookup": '''
def _lookup(labels, values):
    """Each label's own value, and NaN for one that was not fitted."""
    return np.array([values.get(label, np.nan) for label in labels], float)
''',
    "_labels": '''
def _labels(values, missing, keep_case=False):
    """One spelling for each label, so that 1, 1.0 and "1" are the same; "" where it is missing."""
    labels = [re.sub(r"^(-?[0-9]+)[.,]0+$", r"\\1", _text(value)) for value in values]
    labels = ["" if label.casefold() in missing else label for label in labels]
    return np.array([label if keep_case else label.casefold() for label in labels], dtype=str)
''',
    "_column": '''
def _column(columns, *headers):
    """By a header as it stands, or else whatever its case and spaces."""
    try:
        return columns[headers[0]]
    except KeyError:
        keys = {_text(header).casefold() for header in headers}
        found = [header for header in columns if _text(header).casefold() in keys]
        if len(found) != 1:
            raise
        return columns[found[0]]
''',
    "_text": """
def _text(cell):
    return "" if cell is None else normalize("NFC", " ".join(str(cell).split()))
""",
    "_finite": """
def _finite(x):
    return np.where(np.isfinite(x), x, np.nan)
""",
}
