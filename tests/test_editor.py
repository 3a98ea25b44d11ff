"""The language server, through a client that talks to `lgo-dsl lsp`. ¦ marks the cursor."""

import re
import sys
from itertools import count
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

pytestmark = pytest.mark.asyncio(loop_scope="module")

TABLE = "id,Größe [cm],体重,𝛼,sex,y\n" + "".join(
    f"{n},{150 + n % 7},{60 + n % 11},0.{n % 5},{'fm'[n % 2]},{n % 13}\n" for n in range(40)
)
SPEC = """use lgo
data "t.csv"  # 😀\u2028\f
input Größe: [cm]
input 𝛼
input `体重 😀`: [kg] from "体重"
let bmi = 𝛼 * `体重 😀` / Größe^2
target y: [s]
param k
primitive hill(x: Feat, half: Thr) = x / (half + x)
model m {
    formula = k * Größe * hill(bmi, half = 2 [g/cm^2])
}
"""
NUMBERS = count()


@pytest_lsp.fixture(
    scope="module",
    config=ClientServerConfig(
        [
            sys.executable,
            "-m",
            "lgo_dsl",
            "lsp",
            "--plugin",
            str(Path(__file__).parent / "plugins" / "noisy.py"),
        ]
    ),
)
async def client(started: LanguageClient):
    await started.initialize_session(
        lsp.InitializeParams(client_capabilities("visual-studio-code"))
    )
    yield
    assert started.messages == []  # That is where a notification's failure would show.
    await started.shutdown_session()


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Editor:
    def __init__(self, client, folder):
        self.client, self.folder = client, folder
        self.uri = (folder / "spec ü.lgo").as_uri()
        self.document = lsp.TextDocumentIdentifier(self.uri)
        self.text = self.cursor = None
        (folder / "t.csv").write_text(TABLE, "utf-8")

    async def type(self, text):
        """The diagnostics of a text, which is sent with Windows' line ends."""
        text = re.sub(r"\r?\n", "\r\n", text)
        before = text.partition("¦")[0].split("\r\n")
        self.cursor = lsp.Position(len(before) - 1, units(before[-1]))
        is_open, self.text = self.text is not None, text.replace("¦", "")
        if is_open:
            named = lsp.VersionedTextDocumentIdentifier(next(NUMBERS), self.uri)
            change = lsp.TextDocumentContentChangeWholeDocument(self.text)
            self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(named, [change]))
        else:
            item = lsp.TextDocumentItem(self.uri, "lgo", next(NUMBERS), self.text)
            self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        # The server answers in order, so by then it has published, or has failed to.
        self.client.diagnostics.pop(self.uri, None)
        await self.definition()
        return list(self.client.diagnostics[self.uri])

    def offset(self, position):
        lines = self.text.split("\r\n")
        start = lines[position.line].encode("utf-16-le")[: 2 * position.character]
        return len("\r\n".join([*lines[: position.line], start.decode("utf-16-le")]))

    def under(self, span):
        return self.text[self.offset(span.start) : self.offset(span.end)]

    def applied(self, edits):
        text = self.text
        spans = [(self.offset(e.range.start), self.offset(e.range.end), e.new_text) for e in edits]
        for start, end, new in sorted(spans, reverse=True):
            text = text[:start] + new + text[end:]
        assert "\n" not in text.replace("\r\n", "")
        return text.replace("\r\n", "\n")

    async def definition(self):
        params = lsp.DefinitionParams(self.document, self.cursor)
        return await self.client.text_document_definition_async(params)

    async def hover(self, text):
        await self.type(text)
        found = await self.client.text_document_hover_async(
            lsp.HoverParams(self.document, self.cursor)
        )
        return found and found.contents.value

    async def complete(self, text):
        """By each label, the line as it would be."""
        await self.type(text)
        params = lsp.CompletionParams(self.document, self.cursor)
        items = await self.client.text_document_completion_async(params)
        return {
            each.label: self.applied([each.text_edit]).split("\n")[self.cursor.line]
            for each in items
        }

    async def rename(self, text, name):
        await self.type(text)
        params = lsp.RenameParams(self.document, self.cursor, name)
        return self.applied(
            (await self.client.text_document_rename_async(params)).changes[self.uri]
        )


@pytest.fixture
def editor(client, tmp_path):
    return Editor(client, tmp_path)


def spec(old, new):
    assert old in SPEC
    return SPEC.replace(old, new, 1)


def at(word, text=SPEC):
    """With the cursor in the word's last occurrence."""
    before, _, after = text.rpartition(word)
    return f"{before}¦{word}{after}"


async def test_errors_come_and_go_as_one_types(editor):
    assert await editor.type(SPEC) == []
    (fault,) = await editor.type(spec("/ Größe^2", "/ Größe^2 + 1 [s]"))
    assert editor.under(fault.range) == "𝛼 * `体重 😀` / Größe^2 + 1 [s]"
    assert "[kg/cm^2] (mass/length^2) and [s] (time) cannot be added" in fault.message
    assert editor.under(fault.related_information[1].location.range) == "1 [s]"
    (fault,) = await editor.type(spec("Größe: [cm]", "Größe: [m]"))
    assert "says [cm], but 'Größe' is in [m]" in fault.message
    assert await editor.type(SPEC) == []
    (editor.folder / "t.csv").write_text(TABLE.replace("体重", "weight"), "utf-8")
    (fault,) = await editor.type(SPEC)
    assert editor.under(fault.range) == '"体重"'
    (editor.folder / "t.csv").unlink()
    assert [editor.under(each.range) for each in await editor.type(SPEC)] == ['"t.csv"']


@pytest.mark.parametrize(
    ("slip", "mended"),
    [
        ("let z = 𝛼 * Grösse", "let z = 𝛼 * Größe"),
        ("let z = `体重😀`", "let z = `体重 😀`"),
        ("let z = sqrtt(𝛼)", "let z = sqrt(𝛼)"),
        ("let z = 𝛼 * 2 [mmHG]", "let z = 𝛼 * 2 [mmHg]"),
        ("let z = 𝛼 * (Größe + 1)", "let z = 𝛼 * (Größe + 1 [cm])"),
        ("let z = log(Größe +\n Größe) * 1", "let z = log((Größe +\n Größe) / 1 [cm]) * 1"),
        ("let z = Größe^𝛼", "let z = (Größe / 1 [cm])^𝛼"),
        ("let z = 𝛼**2", "let z = 𝛼^2"),
        ("anchor bmi > 25 kg/m^2 when 𝛼 > 0", "anchor bmi > 25 [kg/m^2] when 𝛼 > 0"),
        ("anchor 𝛼 > 1 when 𝛼 = 2", "anchor 𝛼 > 1 when 𝛼 == 2"),
        ("inptu sex: category", "input sex: category"),
        ("input sex: categry", "input sex: category"),
        ("input id: kg", "input id: [kg]"),
        ("input id: mg/dL", "input id: [mg/dL]"),
        ("input s: category from “sex”", 'input s: category from "sex"'),
        ('input s: category from "sexx"', 'input s: category from "sex"'),
        ("input sexx: category", 'input sexx: category from "sex"'),
        ("model n { serach = laws }", "model n { search = laws }"),
        ("model n { search = law }", "model n { search = laws }"),
    ],
)
async def test_a_quick_fix_mends_its_fault(editor, slip, mended):
    assert await fixed(editor, SPEC + slip) == SPEC + mended


async def test_a_quick_fix_adds_a_line(editor):
    gated = 'data "t.csv"\ninput 𝛼\ntarget y\nmodel m { formula = lgo_hard(𝛼) }'
    assert await fixed(editor, gated) == "use lgo\n" + gated
    bare = 'data "t.csv"\ninput 𝛼\ntarget y  # 😀'
    assert await fixed(editor, bare) == bare + "\nmodel fit { }"


async def fixed(editor, text):
    (fault,) = await editor.type(text)
    params = lsp.CodeActionParams(editor.document, fault.range, lsp.CodeActionContext([fault]))
    (action,) = await editor.client.text_document_code_action_async(params)
    mended = editor.applied(action.edit.changes[editor.uri])
    assert await editor.type(mended) == []
    return mended


@pytest.mark.parametrize(
    ("word", "shown"),
    [
        ("/ Größe", "[kg/cm^2] (mass/length^2)"),
        ("^2\n", "[cm^2]"),
        ("bmi", "[kg/cm^2]"),
        ("k *", "[s/cm]"),
        ("k\n", "[s/cm]"),
        ("hill", "hill(x: Feat, half: Thr) = x / (half + x)"),
        ("kg", "`1 kg`"),
    ],
)
async def test_hover_whatever_other_line_is_broken(editor, word, shown):
    for broken in ("", "let = (", "model n { seeds = \n"):
        assert shown in await editor.hover(at(word, spec("param k", "param k\n" + broken)))


async def test_hover_in_a_formula_that_the_checker_never_reaches(editor):
    assert "[cm^2]" in await editor.hover(
        "input x: [cm]\ntarget y: [\nmodel m { formula = x ¦* x }"
    )
    assert await editor.hover(at("😀\u2028")) is None


async def test_only_a_plugin_that_was_named_to_the_server_is_run(editor):
    (editor.folder / "local.py").write_text(f"open({str(editor.folder / 'ran')!r}, 'w')", "utf-8")
    (fault,) = await editor.type("use local\n" + SPEC)
    assert "no plugin named 'local'" in fault.message
    assert not (editor.folder / "ran").exists()
    assert "x * x * x" in await editor.hover(SPEC + "let z = cu¦be(𝛼)")
    assert "sigmoid(a * (x - b))" in await editor.hover(SPEC + "model n { operators = lgo_¦hard }")


@pytest.mark.parametrize(
    ("typed", "label", "line", "absent"),
    [
        ("inp¦", "input", "input", "bmi"),
        ("use ¦", "eml", "use eml", "input"),
        ("input Gr¦", "Größe [cm]", 'input Größe: [cm] from "Größe [cm]"', "bmi"),
        ('input 𝛽 from "¦', "体重", 'input 𝛽 from "体重"', "bmi"),
        ('input 𝛽 from "s¦x" { }', "sex", 'input 𝛽 from "sex" { }', "bmi"),
        ("ignore ¦", "id", 'ignore "id"', "bmi"),
        ("input 𝛽: [mg/d¦]", "dL", "input 𝛽: [mg/dL]", "bmi"),
        ("unit dose\nconst 𝛽 = 2 [¦", "dose", "const 𝛽 = 2 [dose", "bmi"),
        ("input 𝛽: ¦", "category", "input 𝛽: category", "survival"),
        ("target 𝛽: survival { ¦", "horizon", "target 𝛽: survival { horizon", "errors"),
        ("target d(𝛼)/d(Gr¦", "Größe", "target d(𝛼)/d(Größe", "input"),
        ("model n {\n  test = 0\n  se¦\n}", "seeds", "  seeds", "test"),
        ("model n { search = ¦ }", "laws", "model n { search = laws }", "bmi"),
        ("model n { operators = +,\n  ¦", "lgo_hard", "  lgo_hard", "bmi"),
        ("model n { inputs = 𝛼, ¦", "bmi", "model n { inputs = 𝛼, bmi", "k"),
        ("let z = 𝛼 * `体¦", "体重 😀", "let z = 𝛼 * `体重 😀`", "input"),
        ("let z = (𝛼 +\n hi¦", "hill", " hill", "input"),
        ("primitive f(u, v: Pos) = ¦", "v", "primitive f(u, v: Pos) = v", "bmi"),
        ("study s { model = ¦", "m", "study s { model = m", "bmi"),
    ],
)
async def test_completion(editor, typed, label, line, absent):
    offered = await editor.complete(spec("param k", "param k\nlet broken = * 2") + typed)
    assert offered[label] == line
    assert absent not in offered


async def test_completion_in_the_data_statement_and_not_in_a_comment(editor):
    assert (await editor.complete('data "t.csv" { group = "¦'))["id"].endswith('group = "id"')
    assert "sheet" in await editor.complete('data "t.csv" { ¦')
    assert "sheet" not in await editor.complete("data random(9) { ¦")
    assert await editor.complete(SPEC + "# let z = ¦") == {}


@pytest.mark.parametrize(
    ("text", "line", "word"),
    [
        (at("Größe"), 2, "Größe"),
        (at("😀` /"), 4, "`体重 😀`"),
        (at("half ="), 8, "half"),
        (at("hill"), 8, "hill"),
        ('data "t.csv"\ninput *\ntarget y\nlet z = 2 * 体¦重', 1, "input *"),
    ],
    ids=range(5),
)
async def test_go_to_definition(editor, text, line, word):
    await editor.type(text)
    found = await editor.definition()
    assert (found.range.start.line, editor.under(found.range)) == (line, word)


async def test_a_renamed_column_is_still_read_from_its_header(editor, user):
    renamed = await editor.rename(at("Größe"), "body height")
    expected = SPEC.replace("Größe", "`body height`").replace("[cm]", '[cm] from "Größe"')
    assert renamed == expected
    assert (await editor.rename(at("𝛼"), "𝛽")) == SPEC.replace("𝛼", "𝛽").replace(
        "input 𝛽", 'input 𝛽 from "𝛼"'
    )
    assert 'target z: [s] from "y"' in await editor.rename(at("y:"), "z")
    assert await editor.rename(at("`体重"), "w") == SPEC.replace("`体重 😀`", "w")
    starred = 'data "t.csv"\ninput *\ntarget y\nmodel m { inputs = ¦Größe }'
    renamed = await editor.rename(starred, "h")
    assert 'input h: [cm] from "Größe [cm]"\ninput *' in renamed
    assert user.rows(renamed)[0].columns["h"][:2].tolist() == [150, 151]


async def test_a_rename_touches_only_what_the_name_stands_for(editor):
    text = """data random(9)
unit NAME
const NAME = 2 [NAME]
input x in 0..1
primitive NAME(NAME) = 2 * NAME
target y = NAME(NAME = x) * NAME
model NAME { search = NAME; operators = +, NAME }"""
    parts = text.split("NAME")
    # Which of its occurrences are the unit, the const, the primitive, its argument and the model.
    for same in ([0, 2], [1, 8], [3, 6, 11], [4, 5, 7], [9]):

        def written(word, places):
            return parts[0] + "".join(
                (word if n in places else "laws") + each for n, each in enumerate(parts[1:])
            )

        assert await editor.rename(written("¦laws", same[-1:]), "new") == written("new", same)


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (at("bmi"), "k", "already declared"),
        (at("bmi", SPEC + "const c = 2\nlet z = bmi * pi"), "pi", "already means"),
        (SPEC + "const ¦c = 2\nprimitive f(u) = c * u", "u", "already means"),
        (SPEC + "let z = ¦exp(𝛼)", "e", "does not declare"),
        (at("bmi") + "let z = bmi +", "b", "line 13 may use 'bmi'"),
        (at("bmi"), "a`b", "without backquotes"),
        (at("formula"), "f", "no name here"),
    ],
    ids=range(7),
)
async def test_a_rename_that_could_change_the_meaning_is_refused(editor, text, name, cause):
    with pytest.raises(JsonRpcException, match=cause):
        await editor.rename(text, name)


async def test_a_spec_can_be_typed_from_its_start(editor):
    for end in range(0, len(SPEC), 5):
        text = SPEC[:end] + "¦"
        await editor.hover(text)
        params = lsp.CompletionParams(editor.document, editor.cursor)
        await editor.client.text_document_completion_async(params)
        assert editor.client.diagnostics[editor.uri]
    assert await editor.type(SPEC) == []


async def test_without_the_extra_the_command_says_how_to_get_it(user, monkeypatch):
    monkeypatch.delitem(sys.modules, "lgo_dsl.editor.server", raising=False)
    monkeypatch.setitem(sys.modules, "pygls.exceptions", None)
    outcome = user.command("lsp")
    assert (outcome.status, outcome.out) == (2, "")
    assert "lgo-dsl[lsp]" in outcome.err
