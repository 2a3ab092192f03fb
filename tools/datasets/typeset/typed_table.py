"""Writes a table line by line in a fixed-width font, with typed rules, as mainframes and terminals do."""

import html
import textwrap

from .content import Table
from .html_table import Set, figure_columns, longest_lines
from .look import Look, px
from .words import Writer


def as_typed(table: Table, look: Look, w: Writer) -> Set:
    rng, result = w.rng, Set(table)
    most, figures = rng.choice([18, 26, 40]), figure_columns(table)
    most = 40 if look.mainframe else most
    widths = [min(length, most) for length in longest_lines(table, table.header_rows)]
    for cell in table.cells:
        longest_word = max(map(len, cell.text.split()), default=0)
        widths[cell.column] = max(widths[cell.column], -(-longest_word // cell.columns))
    gap, dash = rng.choice([" ", "  ", "  ", "   ", "     ", " | "]), rng.choice("---=_ ")
    if look.mainframe:
        gap, dash = rng.choice([" ", " ", "  "]), rng.choice("--=  ")
    joint = "-+-" if "|" in gap else rng.choice([gap, dash * len(gap)])
    rule = f"<div>{joint.join(dash * width for width in widths)}</div>" * (dash != " ")
    starts = [sum(widths[:column]) + column * len(gap) for column in range(len(widths) + 1)]
    capitals, rows, blank_lines = look.mainframe or w.chance(0.6), [], look.mainframe and (not rule or w.chance(0.4))
    flush_left, touching = look.mainframe and w.chance(0.7), look.mainframe and gap == " " and w.chance(0.4)
    by_column = sorted(enumerate(table.cells), key=lambda entry: entry[1].column)
    for row in range(table.rows):
        in_header, stacks = row < table.header_rows, []
        for index, cell in by_column:
            if not cell.row <= row < cell.row + cell.rows:
                continue
            width = starts[cell.column + cell.columns] - starts[cell.column] - len(gap)
            cell.text = cell.text.upper() if capitals else cell.text
            here = row == (cell.row + cell.rows - 1 if in_header else cell.row)
            align = "^" if cell.columns > 1 and (in_header or cell.column > 0) else "<>"[figures[cell.column]]
            if cell.columns > 1 and align != "^":
                align = "<"
                result.loose_across.add(index)
            if in_header and flush_left and (cell.columns > 1 or look.header == "left"):
                align = "<"
            result.loose_down.add(index)
            lines = []
            for line in textwrap.wrap(cell.text, width) if here else []:
                before, _, after = f"{line:{align}{width}}".partition(line)
                lines.append(f"{before}<span data-c={index}>{html.escape(line)}</span>{after}")
            stacks.append((lines, " " * width))
        height = max(len(lines) for lines, _ in stacks)
        padded = [
            [blank] * (height - len(lines)) + lines if in_header else lines + [blank] * (height - len(lines))
            for lines, blank in stacks
        ]
        text = "".join(
            f"<div>{first}{gap * (not touching)}{gap.join(rest)}</div>" for first, *rest in zip(*padded, strict=True)
        )
        total = any(cell.strong and cell.row == row and cell.column > 0 and cell.text for cell in table.cells)
        above = rule * ((row == 0 and look.ends) or (total and look.total_rules))
        below = rule * (row == table.header_rows - 1) + "<br>" * (look.pad_y > 0.4 and row >= table.header_rows - 1)
        if blank_lines and (row == table.header_rows - 1 or (in_header and look.group_rules)):
            below += "<br>"
        rows.append(f"<div data-r={row}>{above}{text}{below}</div>")
    style = f"font-size:{px(look.size)};line-height:{look.line_height}"
    result.html = f'<div class="grid typed" style="{style}">{"".join(rows)}{rule * look.ends}</div>'
    return result
