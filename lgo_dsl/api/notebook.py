"""`%%lgo`, which runs a cell as a spec."""

from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class, no_var_expand
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.core.pylabtools import print_figure

from lgo_dsl.api.fitted import Result
from lgo_dsl.api.running import run
from lgo_dsl.errors import InputError, suggest


@magics_class
class SpecMagics(Magics):
    @magic_arguments()
    @argument("frame", nargs="?", help="A variable that holds the table, in place of `data`.")
    @argument("--into", metavar="NAME", help="A variable to hold the result.")
    @argument("--out", metavar="DIR", help="A run folder to write.")
    @argument("--force", action="store_true", help="Overwrite earlier results there.")
    @argument("--plugin", metavar="FILE.py", action="append", default=[], help="A local plugin.")
    @no_var_expand
    @cell_magic
    def lgo(self, line: str, cell: str) -> Result:
        """Fit every model of the spec in this cell, and show the result."""
        assert self.shell is not None
        given, variables = parse_argstring(self.lgo, line), self.shell.user_ns
        if given.frame and given.frame not in variables:
            hint = suggest(given.frame, variables, "name one that holds a data frame")
            raise UsageError(f"there is no variable '{given.frame}'; {hint}")
        if given.into and not given.into.isidentifier():
            raise UsageError(f"--into takes a variable's name, not '{given.into}'")
        try:
            result = run(
                "\n" + cell,  # so that an error counts lines as the cell does
                variables.get(given.frame),
                out=given.out and given.out.strip("\"'"),
                force=given.force,
                plugins=[each.strip("\"'") for each in given.plugin],
            )
        except InputError as error:
            raise UsageError(f"\n{error}") from None  # IPython shows this with no traceback.
        if given.into:
            variables[given.into] = result
        return result


def register(shell: Any) -> None:
    shell.register_magics(SpecMagics)
    # IPython shows figures only once pyplot has made one, and `plot` does not go through pyplot.
    shell.display_formatter.formatters["image/png"].for_type_by_name(
        "matplotlib.figure", "Figure", print_figure
    )
