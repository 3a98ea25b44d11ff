"""A target of a few labels or codes, in an order or in none."""

import re
from collections.abc import Mapping

import numpy as np

from lgo_dsl.expression.text import label_text, number_text
from lgo_dsl.workflow.proposing.proposal import Offered, TargetProposal, has_word, target_line

MOST_CODES = 10
MOST_UNNAMED_CODES = 5  # where the header does not say that they are levels
ROWS_A_CODE, ROWS_AN_UNNAMED_CODE = 3, 10

_ORDERED = "grade|stage|severity|rating|likert|level|rank|tier"
_UNORDERED = "class|type|kind|category|species|label|group|cluster|diagnosis|cause"
# From the lowest up. Words that are joined by / are of one rank.
_SCALES = (
    "none/no, very low, low, medium/middle/mid/moderate/intermediate/normal, high, very high",
    "none/no/absent/normal, minimal, mild, moderate, severe, very severe, critical",
    "very bad/very poor, bad/poor, fair/average/medium, good, very good, excellent",
    "strongly disagree, disagree, neutral/neither agree nor disagree, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "never, rarely/seldom, sometimes/occasionally, often/frequently, usually, always",
    "much worse, worse, same/unchanged, better/improved, much better",
    "small, medium, large",
)
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
_NUMBER = r"-?\d+(?:[.,]\d+)?"


def of_labels(found: Offered) -> list[TargetProposal]:
    target = found.target
    labels = [each for each in np.unique(found.values[target.name]).tolist() if each]
    ordered = _by_scale(labels) or _by_band(labels)
    numbered, stem = _by_number(labels)
    if not ordered and (re.fullmatch(f"|{_ORDERED}", stem) or has_word(target, _ORDERED)):
        ordered = numbered
    levels = ", ".join(map(label_text, ordered or numbered or labels))
    ordinal = (target_line(target, "ordinal", levels=levels),)
    category = (target_line(target, "category"),)
    if ordered:
        reason = f"The labels of '{target.name}' have an order, from the lowest up."
        return [
            TargetProposal(ordinal, target, reason),
            TargetProposal(category, target, doubt="If they have none"),
        ]
    reason = f"'{target.name}' has {len(labels)} labels, in no order that the table shows."
    doubt = "If they have one, with the levels put from the lowest up"
    offered = [TargetProposal(ordinal, target, doubt=doubt)] * (len(labels) <= MOST_CODES)
    return [TargetProposal(category, target, reason), *offered]


def of_codes(found: Offered) -> list[TargetProposal]:
    """Levels keep the order that a number has, and drop only its even steps."""
    target = found.target
    values = (values := found.values[target.name])[~np.isnan(values)]
    codes = np.unique(values)
    is_run = codes[0] in (0, 1) and (np.diff(codes) == 1).all()
    is_few = 3 <= len(codes) <= min(MOST_CODES, len(values) / ROWS_A_CODE)
    if target.unit.factors or not is_few or (codes % 1).any():
        return []
    subject = f"'{target.name}' holds only the codes {codes[0]:.0f} to {codes[-1]:.0f}"
    as_order = as_kinds = ""
    is_short = len(codes) <= min(MOST_UNNAMED_CODES, len(values) / ROWS_AN_UNNAMED_CODE)
    if has_word(target, _ORDERED):
        as_order = f"{subject}, and its header speaks of levels."
    elif has_word(target, _UNORDERED):
        as_kinds = f"{subject}, and its header speaks of kinds."
    elif not is_run:
        return []
    elif codes[0] == 1 and is_short and not has_word(target, "score|total|sum"):
        as_order = f"{subject}, which look like ordered levels."
    ordinal = target_line(target, "ordinal", levels=", ".join(map(number_text, codes)))
    category = target_line(target, "category")
    return [
        TargetProposal((ordinal,), target, as_order, "If its codes are ordered levels"),
        TargetProposal((category,), target, as_kinds, "If its codes are in no order"),
    ]


def _ranked(ranks: Mapping[str, tuple[float, ...] | None]) -> list[str]:
    """None of the labels, unless each has a rank of its own."""
    known = {label: rank for label, rank in ranks.items() if rank is not None}
    is_whole = len(set(known.values())) == len(ranks)
    return sorted(known, key=known.__getitem__) if is_whole else []


def _by_scale(labels: list[str]) -> list[str]:
    for scale in _SCALES:
        steps = enumerate(scale.split(", "))
        ranks = {word: (rank,) for rank, words in steps for word in words.split("/")}
        if ordered := _ranked({x: ranks.get(re.sub("[_-]", " ", x.lower())) for x in labels}):
            return ordered
    return []


def _by_band(labels: list[str]) -> list[str]:
    """Such as <=20, 20-50 and >50."""

    def rank(label: str) -> tuple[float, ...] | None:
        band = rf"([<>≤≥]?)=? ?({_NUMBER}) ?(\+|(?:-|–|to) ?{_NUMBER})?[^\d]*"
        if not (match := re.fullmatch(band, label)) or not (match[1] or match[3]):
            return None
        return float(match[2].replace(",", ".")), match[1] not in ("<", "≤")

    return _ranked({label: rank(label) for label in labels})


def _by_number(labels: list[str]) -> tuple[list[str], str]:
    """Such as II, 2nd, Stage IIb or "2 mild"; and the word that they all start with."""
    numeral = rf"(\d+|\b(?:{'|'.join(reversed(_ROMAN))}))(?:st|nd|rd|th|([abc]))?"
    found = [re.fullmatch(rf"(\D*?)[ _-]?{numeral}(?:\W.*)?", each.lower()) for each in labels]
    matches = [each for each in found if each]
    if len(matches) < len(labels) or len({each[1] for each in matches}) > 1:
        return [], ""
    ranks = [
        (_ROMAN.index(each[2]) if each[2] in _ROMAN else int(each[2]), ord(each[3] or " "))
        for each in matches
    ]
    return _ranked(dict(zip(labels, ranks, strict=True))), matches[0][1]
