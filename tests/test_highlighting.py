"""Both highlighters, held to the grammar that the parser reads."""

import json
import re

import pytest
from conftest import ROOT
from lark import Lark
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Keyword, Name, Number, Operator, String

from lgo_dsl.highlighting import LgoLexer
from lgo_dsl.language.parse import STATEMENTS, parse_spec

EXTENSION = ROOT / "editors" / "vscode"
TEXTMATE = (EXTENSION / "lgo.tmLanguage.json").read_text("utf-8")
TERMINALS = Lark(
    (ROOT / "grammars" / "lgo.lark").read_text("utf-8"), start="spec", parser="lalr"
).terminals
AWKWARD = """input from: [m/s] from "a \\" # b" in 1..2.5e3  # from
input `let 😀`: binary
input वज़न
anchor in > .5 [%] and not when < in when from == 1
study model {
    model = model; targets = ?(in), -from
}
"""


def words_in(patterns):
    """Those of each alternative that must end at a word's boundary."""
    found = (re.findall(r"(?<![\\\w|])\(?([a-z|]+)\)?\\b", each) for each in patterns)
    return {word for each in found for listed in each for word in listed.split("|")}


def test_both_know_the_grammars_words_and_no_others():
    words = words_in(each.pattern.value for each in TERMINALS)
    assert words == {*STATEMENTS, "from", "in", "when", "and", "or", "not"}
    rules = (rule for state in LgoLexer.tokens.values() for rule in state)
    assert words_in(rule[0] for rule in rules if isinstance(rule, tuple)) == words
    assert words_in(map(json.loads, re.findall(r'"match": (".*")', TEXTMATE))) == words
    left_open = re.search(r'"end": .*?\(\?:([a-z|]+)\)', TEXTMATE)[1]
    assert set(left_open.split("|")) == set(STATEMENTS)


@pytest.mark.parametrize(
    "text",
    [AWKWARD, *(path.read_text("utf-8") for path in sorted(ROOT.glob("specs/**/*.lgo")))],
    ids=lambda _: "",
)
def test_the_lexer_reads_each_token_as_the_parser_does(text):
    parsed, lines = parse_spec(text, "spec"), text.splitlines(keepends=True)
    assert not parsed.diagnostics
    lexed = {at: (kind, part) for at, kind, part in LgoLexer().get_tokens_unprocessed(text)}
    expected = {
        **dict.fromkeys(("NAME", "QUOTED_NAME"), (Name, Keyword.Type)),
        **dict.fromkeys(("AND", "OR", "NOT", "COMPARE"), (Operator,)),
        **{"NUMBER": (Number,), "STRING": (String,)},
    }

    def token(node):
        return lexed[sum(map(len, lines[: node.place.line - 1])) + node.place.column - 1]

    for statement in parsed.statements:
        assert token(statement)[0] is Keyword
        for node in (each for each in statement.walk() if each.kind in expected):
            kind, part = token(node)
            assert part == node.token
            assert any(kind in each for each in expected[node.kind])


def test_pygments_finds_the_lexer_and_it_keeps_any_text():
    assert isinstance(get_lexer_for_filename("risk.lgo"), LgoLexer)
    lexer = get_lexer_by_name("lgo")
    keywords = [part for kind, part in lexer.get_tokens(AWKWARD) if kind is Keyword]
    assert keywords == ["input", "from", "in", "input", "input", "anchor", "when", "study"]
    for end in range(len(AWKWARD)):
        text = AWKWARD[:end] + "$\\\ntarget y"
        tokens = list(lexer.get_tokens(text))
        assert "".join(part for _, part in tokens) == text + "\n"
        assert (Keyword, "target") in tokens


def test_the_extension_has_the_files_that_it_names():
    manifest = json.loads((EXTENSION / "package.json").read_text("utf-8"))
    (language,), (grammar,) = (manifest["contributes"][each] for each in ("languages", "grammars"))
    assert (EXTENSION / manifest["main"]).is_file()
    assert json.loads((EXTENSION / language["configuration"]).read_text("utf-8"))
    scope = json.loads((EXTENSION / grammar["path"]).read_text("utf-8"))["scopeName"]
    assert scope == grammar["scopeName"]
