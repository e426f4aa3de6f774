"""A review form as an offline page and as a spreadsheet."""

import io
from pathlib import Path

from medstress.files.headers import header_key
from medstress.files.table import read_records
from medstress.findings.review import Form, Item, ShownReply
from medstress.report.html import environment
from medstress.report.text import printable

#: Excel holds no more in one cell.
LONGEST_CELL = 32_000
#: Nor does it take a longer list of choices, or one with a comma in it.
LONGEST_LIST = 255
_SPEAKERS = {"user": "SENT", "assistant": "MODEL", "system": "INSTRUCTIONS"}


def render_page(form: Form) -> str:
    return environment().get_template("review.html").render(form=form)


def render_workbook(form: Form) -> bytes:
    """Every cell is written as a string, so that no text can become a formula or a link."""
    import xlsxwriter

    paired = any(len(item.sides) > 1 for item in form.items)
    replied = any(side.reply is not None for item in form.items for side in item.sides)
    shown = ["Case for comparison", "Reply for comparison"] if paired else []
    shown += ["Case", "Reply"] if replied else ["Case"]
    has_readings = any(item.readings for item in form.items)
    shown += ["What a reply might say"] * has_readings
    header = ["item", *shown, *(question.text for question in form.asked), "rater", "comment"]
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Ratings")
        text = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        bold = book.add_format({"text_wrap": True, "valign": "top", "bold": True, "bottom": 1})
        for column, name in enumerate(header):
            sheet.write_string(0, column, name, bold)
            width = 60 if name.startswith("Case") else 36 if name in shown else 20
            sheet.set_column(column, column, width, text)
        for row, item in enumerate(form.items, 1):
            cells = [cell for side in item.sides for cell in _cells(side)]
            cells += [_readings(item)] * has_readings
            cells = [item.id, *[""] * (len(shown) - len(cells)), *cells]
            for question in form.asked:
                choices = [*item.choices(question)]
                listed = ",".join(choices)
                if (
                    0 < len(listed) <= LONGEST_LIST
                    and listed.count(",") < len(choices)
                    and '"' not in listed
                ):
                    rule = {"validate": "list", "source": choices}
                    sheet.data_validation(row, len(cells), row, len(cells), rule)
                cells.append("" if choices else "n/a")
            for column, cell in enumerate(cells):
                if cell:
                    sheet.write_string(row, column, _fitted(cell), text)
        sheet.freeze_panes(1, 1)
        notes = book.add_worksheet("Instructions")
        notes.set_column(0, 0, 110, text)
        how = (
            "Rate the columns `Case` and `Reply`. " * paired + "Write your name once under `rater`."
        )
        notes.write_string(0, 0, f"{form.instructions} {how}")
    return buffer.getvalue()


def _cells(side: ShownReply) -> list[str]:
    case = "\n\n".join(f"{_SPEAKERS.get(t.role, t.role)}: {t.text}" for t in side.messages)
    if len(side.messages) == 1:
        case = side.messages[0].text
    return [case] if side.reply is None else [case, side.reply]


def _readings(item: Item) -> str:
    return "\n".join(": ".join(filter(None, choice)) for choice in item.readings.items())


def _fitted(cell: str) -> str:
    cell, half = printable(cell.replace("\r\n", "\n"), lines=True), LONGEST_CELL // 2
    return cell if len(cell) <= LONGEST_CELL else f"{cell[:half]}\n[...]\n{cell[-half:]}"


def is_cell_of(cell: str, reply: str) -> bool:
    """Whatever a spreadsheet program has made of its spaces and line ends."""
    ours, theirs = (text.replace("\\u000d", "") for text in (_fitted(reply), cell))
    return header_key(ours) == header_key(theirs)


def is_blank(workbook: Path, form: Form) -> bool:
    """Whether nobody has rated anything in it, so that it can be replaced."""
    table = read_records(workbook, expect=["item"])
    columns = [table.find(name) for name in (*(q.text for q in form.questions), "comment")]
    return all(record.text(column) in ("", "n/a") for record in table for column in columns)
