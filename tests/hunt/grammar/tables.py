"""A table of known numbers, saved with any mixture of the habits that docs/language.md lists for data files."""

from fractions import Fraction

_SPOILT_CELLS = ("", "NaN", "#DIV/0!", "#N/A")


def _cell(chooser, value, style, mark):
    if style == "truth":
        return chooser.choice((str, lambda x: str(x).upper()))(bool(value))
    text = {"plain": f"{float(value):g}", "float": str(float(value)), "wide": f"{float(value):.18e}"}
    return text.get(style, str(value)).replace(".", mark)


def table(chooser, headings):
    """The true rows as a `choice`, the file's text, and whether the checker "must" refuse it, "may", or "" not."""

    def chance(probability):
        return chooser.random() < probability

    styles = [chooser.choice(("plain", "plain", "float", "wide", "fraction", "truth")) for _ in headings]
    rows = [
        [
            Fraction(chooser.randint(0, 1) if style == "truth" else Fraction(chooser.randint(-6, 9), 2))
            for style in styles
        ]
        for _ in range(chooser.randint(2, 4))
    ]
    delimiter, mark = chooser.choice([(",", ".")] * 4 + [(";", ","), (";", "."), ("\t", "."), (" ", "."), ("|", ".")])
    top = chooser.choice(("none", "numbers", "others", "names", "names", "names"))
    order = chooser.sample(range(len(headings)), len(headings)) if top == "names" else range(len(headings))
    body = [[_cell(chooser, row[k], styles[k], mark) for k in order] for row in rows]
    refusal = "may" * (top == "numbers" or (top == "none" and body[0] == [*map(str, order)]))
    if chance(0.15):
        spoilt, place = chooser.choice(_SPOILT_CELLS[delimiter in " \t" :]), chooser.choice((0, 0, len(body) - 1))
        is_whole = chance(0.5) and spoilt and top != "none"
        body.insert(place, [spoilt if is_whole or k == 0 else "1" for k in order])
        refusal = "must"
    case, unit = chooser.choice((str, str, str.upper)), chooser.choice(("", "", "", " (kg)" * (delimiter != " ")))
    names = {"numbers": [*map(str, order)], "others": [f"col{k}x" for k in order]}
    head = [] if top == "none" else [names.get(top, [case(headings[k]) + unit for k in order])]
    if top in ("names", "others") and chance(0.2):
        head.append([chooser.choice(("kg", "cm", "m/s")) for _ in order])
    if has_index := len(head) == 1 and delimiter != " " and chance(0.25):
        first = chooser.choice((0, 1)) * (top != "numbers")
        head, body = [["", *head[0]]], [[str(k), *row] for k, row in enumerate(body, first)]
        refusal = "" if refusal == "may" else refusal
    if is_quoted := top != "numbers" and chance(0.15):
        head = [[f'"{name}"' for name in row] for row in head]
    lines = [delimiter.join(row) for row in head + body]
    if top in ("names", "others") and len(head) == 1 and not (has_index or is_quoted) and chance(0.25):
        lines[0] = chooser.choice(("# ", "#", "% ", "// ")) + lines[0]
    if top in ("names", "others") and chance(0.1):
        lines.insert(0, "# Measured in the spring of that year")
    ending = chooser.choice(("\n", "\n", "\r\n"))
    text = chooser.choice(("", "", "", "\ufeff")) + ending.join(lines) + ending * chooser.choice((0, 1, 1, 2))
    return f"choice({', '.join(str([*map(str, row)]) for row in rows)})".replace("'", ""), text, refusal
