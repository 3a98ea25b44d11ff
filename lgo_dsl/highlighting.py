"""Specs for Pygments. It colours any text, half typed or wrong, and so uses no parser."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, include
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    Punctuation,
    String,
    Text,
    Whitespace,
)

_REST = r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0fff\u3099\u309a]"
_NAME = rf"(?:[^\W\d]{_REST}*|`[^`\n]+`)"
_STATEMENT = (
    "use|data|input|ignore|target|let|const|param|unit|anchor|require|primitive|operators"
    "|architecture|model|study"
)
_BLANK = r"[^\S\n]"


class LgoLexer(RegexLexer):
    """Only `and`, `or` and `not` are reserved, so any other keyword is known by its place."""

    name = "lgo"
    aliases: ClassVar = ["lgo"]
    filenames: ClassVar = ["*.lgo"]
    mimetypes: ClassVar = ["text/x-lgo"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (
                rf"^({_BLANK}*)({_STATEMENT})\b({_BLANK}*)",
                bygroups(Whitespace, Keyword, Whitespace),
            ),
            (
                rf"(?<=[^\s,(=+*/^<>:-])({_BLANK}*)\b(from|in|when)\b({_BLANK}*)",
                bygroups(Whitespace, Keyword, Whitespace),
            ),
            (rf"(:)({_BLANK}*)({_NAME})", bygroups(Punctuation, Whitespace, Keyword.Type)),
            (r"\{", Punctuation, "block"),
            include("expression"),
        ],
        "block": [
            (r"\}", Punctuation, "#pop"),
            (rf"^(?={_BLANK}*({_STATEMENT}){_BLANK}+[^\s=])", Text, "#pop"),  # It was left open.
            (rf"{_NAME}(?={_BLANK}*=(?!=))", Name.Attribute),
            include("expression"),
        ],
        "expression": [
            (r"#.*", Comment.Single),
            (r'"(\\.|[^"\\\n])*"?', String.Double),
            (r"\[[^\]\n]*\]?", Keyword.Type),
            (r"([0-9]+(\.(?!\.)[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?", Number),
            (rf"(and|or|not)\b({_BLANK}*)", bygroups(Operator.Word, Whitespace)),
            (rf"{_NAME}(?=\()", Name.Function),
            (_NAME, Name),
            (r"\.\.|[<>=!]=|[-+*/^<>=?]", Operator),
            (r"[(){},;:]", Punctuation),
            (rf"\n|{_BLANK}+", Whitespace),
            (r".", Text),
        ],
    }
