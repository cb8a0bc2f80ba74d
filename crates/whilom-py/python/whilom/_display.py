"""Answers as tables, for a prompt and for a notebook."""

from collections.abc import Iterable
from html import escape

from ._native import Answer, Row, spell
from ._values import Validity

_MAX_ROWS = 40
_MAX_INTERVALS = 4
_MAX_CHARACTERS = 120


def as_text(answer: Answer) -> str:
    """The first rows, in aligned columns."""
    table = _table(answer)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join([*lines, *_footer(answer)])


def as_html(answer: Answer) -> str:
    """The first rows, as an HTML table."""

    def line(tag: str, cells: Iterable[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    head, *body = _table(answer) or [[]]
    rows = "".join(line("td", cells) for cells in body)
    footer = "".join(f"<p>{escape(text)}</p>" for text in _footer(answer))
    # These classes keep a notebook from reading the text between two dollar signs as mathematics.
    table = f"<table><thead>{line('th', head)}</thead><tbody>{rows}</tbody></table>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{footer}</div>'


def row_as_text(row: Row) -> str:
    """One row, with the names of its columns."""
    fields = [*row.to_dict().items(), ("valid", row.valid), ("tx", row.tx)]
    return f"Row({', '.join(f'{name}={value!r}' for name, value in fields if value is not None)})"


def _validity(valid: Validity) -> str:
    """Intervals as the language writes them."""
    spans = (
        " ".join(f"{word} {spell(end)}" for word, end in zip(("from", "to"), span, strict=True) if end is not None)
        for span in valid[:_MAX_INTERVALS]
    )
    more = f", and {len(valid) - _MAX_INTERVALS} more" if len(valid) > _MAX_INTERVALS else ""
    return (", ".join(spans) or "always") + more


def _table(answer: Answer) -> list[list[str]]:
    head = [*answer.columns, *(["valid"] if answer.at is None else [])]
    head += ["transactions"] if len(answer) and answer[0].tx else []
    return [head, *map(_cells, answer[:_MAX_ROWS])] if head and len(answer) else []


def _cells(row: Row) -> list[str]:
    cells = [text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + "…" for text in map(spell, row)]
    if row.valid is not None:
        cells.append(_validity(row.valid))
    if row.tx:
        cells.append(f"from {row.tx[0]}" + (f" to {row.tx[1]}" if row.tx[1] else ""))
    return cells


def _footer(answer: Answer) -> list[str]:
    shown = min(len(answer), _MAX_ROWS)
    count = f"{answer.tuples:,} {'row' if answer.tuples == 1 else 'rows'}"
    count = f"{shown} of {count}" if 0 < shown < answer.tuples else count
    when = "" if answer.at is None else f" at {spell(answer.at)} (ever=True shows all time)"
    return [f"{count}{when}, as of transaction {answer.tx}", *(f"warning: {warning}" for warning in answer.warnings)]
