"""The problem, put into sentences."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from lyapsym.language.errors import counted, harmless
from lyapsym.language.problem import Column, DataFile
from lyapsym.language.tree import Node
from lyapsym.report.model import Report
from lyapsym.report.prose import Text, Voice, formula, joined, listed
from lyapsym.report.scope import declarations
from lyapsym.report.typesetting.walker import REALS

_CLASSES = {
    "convex": "convex",
    "strongly_convex": "strongly convex with constant {}",
    "star_convex": "star-convex",
    "linearizable": "linearizable with constant {}",
    "one_point_convex": "one-point convex with constant {}",
    "quadratic_growth": "of quadratic growth with constant {}",
    "pl": "Polyak-Łojasiewicz with constant {}",
    "kl": "Kurdyka-Łojasiewicz with constant {} and exponent {}",
    "monotone": "monotone",
    "strongly_monotone": "strongly monotone with constant {}",
    "cocoercive": "co-coercive with constant {}",
    "lipschitz": "Lipschitz with constant {}",
    "smooth": "smooth with constant {}",
    "generalized_smooth": "generalized smooth with constants {} and {}",
}


def names_in_use(report: Report) -> set[str]:
    return {name for entries in report.setting.values() for entry in entries for name in re.findall(r"\w+", entry)}


def has_objective(report: Report) -> bool:
    return any(not check.id.startswith("claim.") and check.id != "analysis" for check in report.checks)


def describe_problem(report: Report, voice: Voice) -> Text:
    def entries(keyword: str) -> Text:
        lines = report.setting.get(keyword, ())
        if keyword == "assume":  # `--set L=2` leaves `2 > 0` of `L > 0`.
            lines = tuple(line for line in lines if re.search(r"\b[^\W\d]", line))
        return listed(voice.prose(f"`{line}`") for line in lines)

    def phrase(before: str, text: Text, after: str = "") -> Text:
        return [*voice.prose(before), *text, *voice.prose(after)] if text else []

    setting = report.setting
    opening = "Minimise `F` over " if has_objective(report) else "The claims are for all "
    opening = "The method moves " if "operator" in setting and "class" not in setting else opening
    place = [
        phrase(opening, _members(setting.get("var", ()))),
        phrase("where ", entries("domain")),
        phrase("starting from ", entries("start")),
    ]
    params = tuple(line for line in setting.get("param", ()) if line not in setting.get("tune", ()))
    fixed = [phrase("Fix any ", _members(params)), phrase("with ", entries("assume"))]
    is_class_assumed = all(check.verdict == "assumed" for check in report.checks if check.id.startswith("class."))
    classes = listed(map(_function_class, setting.get("class", ())))
    least = "" if "minimum" in setting or "constraint" in setting else " with infimum 0"
    declared = declarations((*setting.get("var", ()), *setting.get("param", ())))
    symbolic_sizes = dict.fromkeys(size for _, _, sizes in declared for size in sizes if not size.isdigit())
    drawer = "Each sample" if "next" in setting and has_objective(report) else "Each step"
    sentences = [
        joined(place),
        phrase("The search narrowed the domain to ", listed(voice.prose(f"`{part}`") for part in report.found_domain)),
        joined(fixed, " ") if fixed[0] else phrase("Assume ", entries("assume")),
        phrase("This is for every size ", listed([Node("name", value=size)] for size in symbolic_sizes)),
        phrase("Write ", entries("let")),
        phrase(f"{drawer} draws ", joined((_random(line, voice) for line in setting.get("random", ())), "; and ")),
        *(_data_file(file, voice) for file in report.data),
        phrase("Each step averages ", entries("batch"), " samples; in A3 and SGD, `grad(f)` is that average"),
        phrase(f"`F` is any function{least} that is " if is_class_assumed else "`F` is said to be ", classes),
        phrase("It has a minimiser at ", entries("minimizer")),
        voice.prose("Outside its own line, `F` is measured from its infimum" * (not report.is_local))
        if setting.get("minimum") == ("unknown",)
        else phrase("Outside its own line, `F` is measured from its infimum, ", entries("minimum")),
        *_method(report, voice),
        phrase("The step size is ", entries("step")),
        phrase("Set ", entries("set")),
    ]
    return joined([[*text, "."] for text in sentences if text], " ")


def _method(report: Report, voice: Voice) -> Iterator[Text]:
    def formulas(lines: Iterable[str]) -> Text:
        return listed(voice.prose(f"`{line}`") for line in lines)

    setting = report.setting
    for kind, noun in (
        ("function", "is any function that is"),
        ("operator", "is any operator that is"),
        ("sample", ""),
    ):
        for name, _, classes in (line.partition(" is ") for line in setting.get(kind, ())):
            described = listed(map(_function_class, re.findall(r"\w+(?:\(.*?\))?(?=, \w+|$)", classes)))
            yield [*voice.prose(f"`{name}` {noun} " if noun else "Each sample `f` is "), *described]
    lines = " ".join(line for keyword in ("next", "let", "any") for line in setting.get(keyword, ()))
    if "next" in setting and "f" not in report.functions and re.search(r"\bf\b", lines):
        yield voice.prose("Each step draws a sample `f` of its own, with `E[f] = F` and `E[grad(f)] = grad(F)`")
    # Without an argument, a function or a let is taken at the var.
    named = (line for keyword in ("function", "operator", "let") for line in setting.get(keyword, ()))
    moving = {"F", "f", *(re.split(r"\W", line)[0] for line in named)}
    moving |= {name for name, _, _ in declarations(setting.get("var", ()))}
    assumed = re.findall(r"\b\w+\b(?!\()", " ".join(setting.get("assume", ())))
    if setting.keys() & {"next", "d/dt"} and not moving.isdisjoint(assumed):
        yield ["What is assumed of a function holds at every point" + " of the domain" * ("domain" in setting)]
    if limits := setting.get("constraint"):
        width = "".join(f" of diameter at most `{line.removeprefix('diameter')}`" for line in limits[1:])
        where = voice.prose(f"any closed convex set{width}") if limits[0] == "convex" else formulas(limits)
        yield ["The start and the minimum are constrained to ", *where]
    if states := setting.get("state"):
        yield [
            "The method also keeps ",
            *formulas(re.sub(r" : [^=]*=", " =", line, count=1) for line in states),
            " at first",
        ]
    for declared, _, conditions in (line.partition(" where ") for line in setting.get("any", ())):
        yield ["Each step takes any ", *_members((declared,)), *voice.prose(f" with `{conditions}`" * bool(conditions))]
    for keyword, lead in (("next", "Step `k` sets "), ("d/dt", "The flow is ")):
        heads = [line.partition(" = ") for line in setting.get(keyword, ())]
        if heads:
            shown = (
                f"next({name}) = {value}" if keyword == "next" else f"d{name}/dt = {value}" for name, _, value in heads
            )
            yield [*voice.prose(lead), *formulas(shown)]
    if "next" in setting:
        yield ["A raised plus, or “next”, marks a value after the step"]


def _members(lines: tuple[str, ...]) -> Text:
    """Names of one type share their `∈`, as in `x, y ∈ ℝ`."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, kind, sizes in declarations(lines):
        groups.setdefault((kind, *sizes), []).append(name)
    texts = []
    for (kind, *sizes), names in groups.items():
        nodes = [
            Node("number" if size.isdigit() else "name", value=size) for size in sizes * (1 + (kind == "symmetric"))
        ]
        exponent = Node("compare", tuple(nodes), "x") if len(nodes) == 2 else nodes[0] if nodes else None
        space = Node("pow", (REALS, exponent)) if exponent else REALS
        *others, last = (Node("name", value=name) for name in names)
        members = joined([node] for node in (*others, Node("compare", (last, space), "in")))
        texts.append(["symmetric ", *members] if kind == "symmetric" else members)
    return listed(texts)


def _random(line: str, voice: Voice) -> Text:
    law = line.partition("~")[2].strip()
    drawn = _members((line,))
    has_entries = any(sizes for _, _, sizes in declarations((line,)))
    opening = " with independent entries, each " if has_entries else ", "
    node = formula(law) if len(law) <= voice.longest else None
    if isinstance(node, Node) and node.value == "normal":
        return [*drawn, f"{opening}standard normal"]
    if isinstance(node, Node) and node.value == "uniform":
        return [*drawn, f"{opening}uniform on ", Node("list", node.args)]
    if isinstance(node, Node) and node.value == "choice":
        manner = f"{opening}uniform on the values " if node.args[0].op != "list" else " uniformly from the rows "
        return [*drawn, manner, *joined([choice] for choice in node.args)]
    if law.startswith("rows"):
        return [*drawn, " uniformly from the rows of ", harmless(law.removeprefix("rows").strip("() "))]
    return [*drawn, " uniformly from the values that the spec lists"]


def _data_file(file: DataFile, voice: Voice) -> Text:
    taken: list[Text] = [
        [Node("name", value=name), f" is {_columns(columns, voice)}"] for name, columns in file.columns.items()
    ]
    text = [f"In the {counted(file.rows, 'row')} of {harmless(os.path.basename(file.path))}, ", *joined(taken, "; ")]
    if file.unused_columns:
        text.append(f". Not used: {_columns(file.unused_columns, voice)}")
    if file.skipped_lines:
        text.append(f". Skipped as titles, units or comments: {_numbered('line', file.skipped_lines)}")
    return text


def _columns(columns: Sequence[Column], voice: Voice) -> str:
    place = _numbered("column", [column.number for column in columns])
    headings = ", ".join(column.heading or "no heading" for column in columns)
    if len(headings) > voice.longest:
        headings = f"{columns[0].heading}, ..., {columns[-1].heading}"
    return f"{place} ({harmless(headings)})" if any(column.heading for column in columns) else place


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as `columns 1 to 3, 7`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    spans = (f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(spans)}"


def _function_class(text: str) -> Text:
    node = formula(text)
    if not isinstance(node, Node) or node.value not in _CLASSES:
        return [node]
    first, *rest = _CLASSES[node.value].split("{}")
    return [first, *(piece for pair in zip(node.args, rest, strict=False) for piece in pair)]
