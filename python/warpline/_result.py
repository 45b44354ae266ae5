"""What every command returns."""

import html
from typing import TYPE_CHECKING, Any

from warpline import _core
from warpline._cases import Row, restore_own_values
from warpline._core import Rendering
from warpline._errors import InputError

if TYPE_CHECKING:
    import pandas  # type: ignore[import-untyped, import-not-found, unused-ignore]

# A prompt and a notebook show a result unasked, so they show only the start of a large one.
MOST_ROWS_RENDERED = 2000
MOST_LINES_SHOWN = 200
LONGEST_PAGE = 2_000_000
ROWS_IN_PLAIN_TABLE = 20


class Result:
    """What a command found. print() gives the table that the command prints for people."""

    __module__ = "warpline"
    __slots__ = ("_cases", "_result", "_rows")

    def __init__(self, result: _core.Result, cases: list[Row] | None = None) -> None:
        self._result = result
        self._cases = cases
        self._rows: list[dict[str, Any]] | None = None

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The rows of the command's CSV, each a dict by column. An empty cell is None."""
        if self._rows is None:
            rows = self._result.rows(self._result.size())
            if self._cases:
                restore_own_values(rows, self._cases)
            self._rows = rows
        return self._rows

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in the CSV's order."""
        return self._result.columns()

    @property
    def notes(self) -> list[str]:
        """Caveats about the answer, such as that an important kernel comes from a slow library."""
        return self._result.notes()

    @property
    def warnings(self) -> list[str]:
        """Warnings about the input. Each was also issued as an InputWarning."""
        return self._result.warnings()

    @property
    def failures(self) -> list[str]:
        """The checks that failed, such as validate's max_error. The command would exit 1."""
        return self._result.failures()

    @property
    def evidence(self) -> str:
        """Which measurements back the answer, in a sentence or two."""
        return self._result.evidence()

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a DataFrame. Raises ImportError if pandas is not installed."""
        try:
            import pandas  # type: ignore[import-untyped, import-not-found, unused-ignore]
        except ImportError as error:
            raise ImportError(
                "to_pandas() needs pandas: run 'pip install pandas', or use .rows", name="pandas"
            ) from error
        return pandas.DataFrame(self.rows, columns=self.columns)

    def to_csv(self) -> str:
        """What the command prints with --format csv."""
        return self._result.render(Rendering.csv)

    def to_json(self) -> str:
        """What the command prints with --format json."""
        return self._result.render(Rendering.json)

    def to_html(self) -> str:
        """The page that `warpline report` writes: one whole HTML document."""
        return self._result.render(Rendering.html)

    def to_svg(self) -> str:
        """That page's first chart. Raises InputError if it has none."""
        return self._result.render(Rendering.svg)

    def to_trace(self) -> str:
        """The timeline as a Chrome trace, for Perfetto. Raises InputError if it has none."""
        return self._result.render(Rendering.trace)

    def to_graphviz(self) -> str:
        """The graph of operations in the DOT language. Raises InputError if it has none."""
        return self._result.render(Rendering.graphviz)

    def __str__(self) -> str:
        return self._result.render(Rendering.table).rstrip("\n")

    def __repr__(self) -> str:
        lines = self._small_rendering(Rendering.table).splitlines()
        if not lines:
            return f"<warpline.Result: {self._result.size()} rows of {len(self.columns)} columns>"
        if len(lines) > MOST_LINES_SHOWN:
            hidden = len(lines) - MOST_LINES_SHOWN
            lines[MOST_LINES_SHOWN:] = [f"... and {hidden} more lines, which print() shows"]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        """Jupyter shows this. The iframe isolates the page's style and script from the notebook."""
        page = self._small_rendering(Rendering.html)
        if not page or len(page) > LONGEST_PAGE:
            return self._plain_table()
        return (
            '<iframe title="warpline" sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 860px; border: 0; resize: vertical" '
            f'srcdoc="{html.escape(page)}"></iframe>'
        )

    def _small_rendering(self, rendering: Rendering) -> str:
        """Empty if the result is large, or has no such rendering."""
        if self._result.size() > MOST_ROWS_RENDERED:
            return ""
        try:
            return self._result.render(rendering)
        except InputError:
            return ""

    def _plain_table(self) -> str:
        """The first rows, without the columns that are empty in all of them."""

        def line(tag: str, cells: list[Any]) -> str:
            texts = ("" if cell is None else html.escape(str(cell)) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        rows = self._result.rows(ROWS_IN_PLAIN_TABLE)
        columns = [name for name in self.columns if any(row[name] is not None for row in rows)]
        body = "".join(line("td", [row[name] for name in columns]) for row in rows)
        return (
            f"<table><thead>{line('th', columns or self.columns)}</thead><tbody>{body}</tbody></table>"
            f"<p>{len(rows)} of {self._result.size()} rows</p>"
        )
