"""A user's words in LaTeX, where they stay text. pdflatex and a notebook's MathJax both read it."""

import re
import unicodedata
from itertools import groupby

from lgo_dsl.units.unit import Unit

GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
    *("lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
    *("omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"),
)
_ESCAPED = {sign: "\\" + sign for sign in "#$%&_{}"}
_MATH = {
    **{sign: f"{{{sign}}}" for sign in "<>|"},
    **{"\\": r"{\backslash}", "~": r"{\sim}", "^": r"{\wedge}", '"': "{}''"},
    **{"°": r"{}^{\circ}", "µ": r"{\mu}", "²": "{}^{2}", "³": "{}^{3}", "₂": "{}_{2}"},
    **{"±": r"{\pm}", "×": r"{\times}", "·": r"{\cdot}", "≤": r"{\leq}", "≥": r"{\geq}"},
    "≠": r"{\neq}",
}
_PLAINER = str.maketrans({"’": "'", "‘": "'", "`": "'", "“": '"', "”": '"', "−": "-", "‰": "o/oo"})
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_UNIT_NAMES = {"degC": "°C", "degF": "°F", "percent": "%", "ohm": "Ω"}


def escape(words: str) -> str:
    """For text mode."""
    return "".join(
        _ESCAPED.get(sign) or (f"${math}$" if (math := _math(sign)) else _text(sign))
        for sign in _plain(words)
    ).replace("--", "-{}-")


def upright(words: str) -> str:
    """For math mode. Signs stay out of \\text, in which MathJax knows no commands."""
    runs = (
        "".join(map(_math, run)) if is_math else rf"\text{{{''.join(map(_text, run))}}}"
        for is_math, run in groupby(_plain(words), lambda sign: bool(_math(sign)))
    )
    return "".join(runs).replace("--", r"-}\text{-")


def symbol(name: str) -> str:
    """A name: upright, unless it is one letter, which is then told from a unit by its slant."""
    if name in GREEK:
        return f"{{\\{name}}}"
    if match := re.fullmatch(rf"([A-Za-z]|{'|'.join(GREEK)})_([A-Za-z0-9]+)", name):
        return rf"{{{symbol(match[1])}_{{\text{{{match[2]}}}}}}}"
    return name if re.fullmatch("[A-Za-z]", name) else f"{{{upright(name)}}}"


def unit_math(unit: Unit) -> str:
    """With a solidus where one unit is divided by another, and otherwise with negative powers."""
    above = [factor for factor in unit.factors if factor[1] > 0]
    below = [factor for factor in unit.factors if factor[1] < 0]
    solidus = bool(above) and len(below) == 1
    parts = []
    for named, power in (*above, *below):
        scale = named.name.removeprefix("delta_")
        name = ("Δ" if scale != named.name else "") + _UNIT_NAMES.get(scale, scale)
        shown = abs(power) if solidus else power
        parts.append("/" if solidus and power < 0 else r"\,")
        parts.append(upright(name) if shown == 1 else f"{{{upright(name)}}}^{{{shown}}}")
    return "".join(parts[1:])


def _plain(words: str) -> str:
    return re.sub(r"\s+", " ", unicodedata.normalize("NFC", words)).translate(_PLAINER)


def _math(sign: str) -> str:
    """Empty for a sign that text mode can show."""
    name = unicodedata.name(sign, "").replace("LAMDA", "LAMBDA").split()
    if name[:1] == ["GREEK"] and len(name) == 4:
        greek = name[3].lower() if name[1] == "SMALL" else name[3].title()
        return f"{{\\{greek}}}" if greek in GREEK else ""
    return _ESCAPED.get(sign) or _MATH.get(sign, "")


def _text(sign: str) -> str:
    """A letter that pdflatex lacks is shown by its code point."""
    accented = sign < "ƀ" and re.fullmatch(
        f"[A-Za-z][{_ACCENTS}]", unicodedata.normalize("NFD", sign)
    )
    known = accented or sign in "ßæÆøØœŒłŁı–—" or (sign.isascii() and sign.isprintable())
    return sign if known else f"(U+{ord(sign):04X})"
