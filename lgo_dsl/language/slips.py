"""The usual slips of syntax, each with its remedy."""

import re

from lgo_dsl.errors import Edit, Place

_CURLY_STRING = re.compile(r"""[“”‘’']([^“”‘’'"\\]*)[“”‘’']""")
# Up to where a unit must end. In `5 kg * x`, nothing shows whether it does.
_BARE_UNIT = re.compile(r"[\w%°/^]+(?=\s*(?:$|[#{};,)=<>+]|- |(?:from|in|when|and|or)\b))")


def remedy(place: Place, accepts: set[str]) -> tuple[str, Edit | None] | None:
    """For the text at `place`, which is none of the tokens that the parser `accepts` there."""
    before, rest = place.text[: place.column - 1], place.text[place.column - 1 :]
    found = rest[: place.length]

    def rewritten(pattern: re.Pattern[str], template: str, at: int = len(before)) -> Edit | None:
        if not (match := pattern.match(place.text, at)):
            return None
        return Edit((place.line, at + 1), (place.line, match.end() + 1), match.expand(template))

    if found and found in "“”‘’'":
        return 'strings take straight double quotes: "text"', rewritten(_CURLY_STRING, r'"\1"')
    if found in ("and", "or", "not") and "NAME" in accepts:
        hint = f"'{found}' is reserved; as a name it needs backquotes: `{found}`"
        return hint, Edit(place.start, place.end, f"`{found}`")
    if before.rstrip().endswith("*") and found == "*":
        first = place.line, len(before.rstrip())
        return "a power is written with ^", Edit(first, place.end, "^")
    if "LSQB" in accepts and "STAR" in accepts and (found[:1].isalpha() or found in ("%", "°")):
        hint = f"a unit stands in square brackets, as in 5 [{found}]; a product needs *"
        return hint, rewritten(_BARE_UNIT, r"[\g<0>]")
    if found[:1] in ("<", ">") and re.search("[<>]", before):
        return "join two comparisons with 'and'", None
    if found == "=" and "COMPARE" in accepts:
        return "a test of equality is written ==", Edit(place.start, place.end, "==")
    if found == "/" and (unit := re.search(r":\s*(\w+)\s*$", before)):
        hint = "a unit stands in square brackets, as in [mg/dL]"
        return hint, rewritten(_BARE_UNIT, r"[\g<0>]", unit.start(1))
    return None
