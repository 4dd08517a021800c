"""The problem, put into sentences."""

import re

from lyapsym.language.errors import harmless
from lyapsym.language.tree import Node
from lyapsym.report.model import Report
from lyapsym.report.prose import Text, formula, joined, listed, prose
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
    "lipschitz": "Lipschitz with constant {}",
    "smooth": "smooth with constant {}",
    "generalized_smooth": "generalized smooth with constants {} and {}",
}


def names_in_use(report: Report) -> set[str]:
    return {name for entries in report.setting.values() for entry in entries for name in re.findall(r"\w+", entry)}


def has_objective(report: Report) -> bool:
    return any(not check.id.startswith("claim.") and check.id != "analysis" for check in report.checks)


def describe_problem(report: Report, longest: int) -> Text:
    def entries(keyword: str) -> Text:
        lines = report.setting.get(keyword, ())
        if keyword == "assume":  # `--set L=2` leaves `2 > 0` of `L > 0`.
            lines = tuple(line for line in lines if re.search(r"\b[^\W\d]", line))
        return listed(prose(f"`{line}`", longest) for line in lines)

    def phrase(before: str, text: Text, after: str = "") -> Text:
        return [*prose(before), *text, *prose(after)] if text else []

    setting = report.setting
    opening = "Minimise `F` over " if has_objective(report) else "The claims are for all "
    place = [
        phrase(opening, _members(setting.get("var", ()))),
        phrase("where ", entries("domain")),
        phrase("starting from ", entries("start")),
    ]
    fixed = [phrase("Fix any ", _members(setting.get("param", ()))), phrase("with ", entries("assume"))]
    is_class_assumed = any(check.id.startswith("class.") and check.verdict == "assumed" for check in report.checks)
    classes = listed(map(_function_class, setting.get("class", ())))
    least = "" if "minimum" in setting else " with infimum 0"
    declared = declarations((*setting.get("var", ()), *setting.get("param", ())))
    symbolic_sizes = dict.fromkeys(size for _, _, sizes in declared for size in sizes if not size.isdigit())
    sentences = [
        joined(place),
        phrase("The search narrowed the domain to ", listed([formula(part)] for part in report.found_domain)),
        joined(fixed, " ") if fixed[0] else phrase("Assume ", entries("assume")),
        phrase("This is for every size ", listed([Node("name", value=size)] for size in symbolic_sizes)),
        phrase("Write ", entries("let")),
        phrase("Each step draws ", joined((_random(line, longest) for line in setting.get("random", ())), "; and ")),
        phrase("Each step averages ", entries("batch"), " samples; in A3 and SGD, `grad(f)` is that average"),
        phrase(f"`F` is any function{least} that is " if is_class_assumed else "`F` is said to be ", classes),
        phrase("It has a minimiser at ", entries("minimizer")),
        prose("Below, `F` is measured from its infimum")
        if setting.get("minimum") == ("unknown",)
        else phrase("Below, `F` is measured from its infimum, ", entries("minimum")),
        phrase("The step size is ", entries("step")),
        phrase("Set ", entries("set")),
    ]
    return joined([[*text, "."] for text in sentences if text], " ")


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


def _random(line: str, longest: int) -> Text:
    law = line.partition("~")[2].strip()
    drawn = _members((line,))
    has_entries = any(sizes for _, _, sizes in declarations((line,)))
    opening = " with independent entries, each " if has_entries else ", "
    node = formula(law) if len(law) <= longest else None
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


def _function_class(text: str) -> Text:
    node = formula(text)
    if not isinstance(node, Node) or node.value not in _CLASSES:
        return [node]
    first, *rest = _CLASSES[node.value].split("{}")
    return [first, *(piece for pair in zip(node.args, rest, strict=False) for piece in pair)]
