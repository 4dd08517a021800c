"""Makes one spec from another, statement by statement."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from lyapsym.language.notation import Statement, parse_formula, parse_statements
from lyapsym.language.problem import Problem
from lyapsym.language.tree import Node, unparse, walk

AIMS = ("show", "measure")
STEPS = ("method", "state", "next", "d/dt", "any", "tune")


def read(text: str) -> list[Statement]:
    return parse_statements(text, "<spec>")


def written(statements: Iterable[Statement]) -> str:
    return "".join(f"{_line(statement).strip()}\n" for statement in statements)


def _line(statement: Statement) -> str:
    keyword, formulas = statement.keyword, [unparse(node) for node in statement.formulas]
    names = ", ".join(name.value + (f" : {unparse(kind)}" if kind else "") for name, kind in statement.declared)
    if keyword == "title":
        return 'title "{}"'.format(statement.formulas[0].value.replace('"', "'"))
    if keyword in ("", "let", "next", "d/dt"):
        return f"{keyword} {' = '.join(formulas)}"
    link = {"random": " ~ ", "state": " = ", "any": " where "}.get(keyword, " is " if names else "")
    return f"{keyword} {names}{link * bool(formulas)}{', '.join(formulas)}"


def defines(statement: Statement) -> list[str]:
    """The names that the statement introduces."""
    if statement.keyword in ("", "let"):
        return [statement.formulas[0].value]
    return [name.value for name, _ in statement.declared]


def mentions(*statements: Statement) -> set[str]:
    nodes = (node for statement in statements for formula in statement.formulas for node in walk(formula))
    return {node.value for node in nodes if node.op in ("name", "call")}


def rebound(statements: Iterable[Statement]) -> set[str]:
    """The names that the arguments of lets and the indices of sums bind, and so may give a second meaning."""
    statements = list(statements)
    formals = {formal.value for each in statements if each.keyword == "let" for formal in each.formulas[0].args}
    return formals | {
        x.value for each in statements for formula in each.formulas for x in walk(formula) if x.op == "sum"
    }


def listed(statements: Iterable[Statement], keyword: str) -> list[Node]:
    formulas = (node for statement in statements if statement.keyword == keyword for node in statement.formulas)
    return [part for node in formulas for part in (node.args if node.op == "and" else (node,))]


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """The formula with `change` applied to each node, from the leaves up."""
    return change(replace(node, args=tuple(rebuilt(part, change) for part in node.args)))


def changed(statement: Statement, change: Callable[[Node], Node]) -> Statement:
    declared = tuple((change(name), kind and change(kind)) for name, kind in statement.declared)
    return replace(statement, formulas=tuple(rebuilt(node, change) for node in statement.formulas), declared=declared)


def renaming(values: Mapping[str, str]) -> Callable[[Node], Node]:
    """A change for `rebuilt` that puts a formula for each of these names, or renames a function."""
    trees = {name: parse_formula(text) for name, text in values.items()}

    def change(node: Node) -> Node:
        if node.op not in ("name", "call") or node.value not in trees:
            return node
        return trees[node.value] if node.op == "name" else replace(node, value=unparse(trees[node.value]))

    return change


def filled(text: str, values: Mapping[str, str]) -> str:
    return unparse(rebuilt(parse_formula(text), renaming(values)))


def fresh(names: Iterable[str], *texts: str) -> dict[str, str]:
    """For each name, one like it that stands in none of the specs."""
    code = "\n".join(written(each for each in read(text) if each.keyword != "title") for text in texts)
    taken, found = set(re.findall(r"\w+", code)), {}
    for name in names:
        found[name] = name
        while found[name] in taken:
            found[name] += "_"
        taken.add(found[name])
    return found


def in_one_var(problem: Problem) -> list[Statement]:
    """The spec's statements, with several real vars rewritten as the entries of one vector."""
    statements, names = read(problem.text), [declared.name for declared in problem.variables]
    if len(names) == 1 or any(declared.shape for declared in problem.variables):
        return statements
    whole = fresh(["w"], problem.text)["w"]
    lets = "".join(f"let {name} = {whole}[{place}]\n" for place, name in enumerate(names, 1))
    found = read(f"var {whole} : vector({len(names)})\n{lets}")
    bound, in_lets = rebound(statements), mentions(*(each for each in statements if each.keyword == "let"))
    gives = {"F", *problem.functions}
    here = {name: Node("name", value=name) for name in names}

    def packed(node: Node, may_be_rebound: bool) -> Node:
        """Rewrites a use of F or f to take the vector. If a let may rebind a var's name, it lists the entries."""
        if node.op not in ("name", "call") or node.value not in ("F", "f") or node.value not in gives:
            return node
        given = here
        if node.op == "call":
            order, args = problem.argument_order.get(node.value, names), node.args
            if len(args) == 1:  # A list stands for all the arguments.
                places = (Node("number", value=str(k + 1)) for k in range(len(names)))
                args = args[0].args if args[0].op == "list" else tuple(Node("index", (args[0], k)) for k in places)
            given = dict(zip(order, args, strict=True))
        if given == here and not may_be_rebound:
            return replace(node, args=(Node("name", value=whole),) * len(node.args[:1]))
        return Node("call", (Node("list", tuple(given[name] for name in names)),), node.value)

    for statement in statements:
        is_expanded = statement.keyword == "let" or (not statement.keyword and defines(statement) == ["Phi"])
        pack = partial(packed, may_be_rebound=is_expanded and not bound.isdisjoint(names))
        if statement.keyword == "minimizer":
            found += read(f"minimizer [{', '.join(item.text for item in problem.minimizer)}]")
        elif not statement.keyword and (name := defines(statement)[0]) in problem.functions:
            formals = [formal.value for formal in statement.formulas[0].args]
            meant = dict(zip(formals, problem.argument_order[name], strict=True))
            if (bound | in_lets).isdisjoint(meant.keys() - {*names}):
                found.append(changed(changed(statement, renaming(meant)), pack))
            else:  # Renaming an argument would change what a let or a sum sees, so the body keeps its own.
                helper, body = fresh([f"{name}_"], problem.text)[f"{name}_"], rebuilt(statement.formulas[1], pack)
                found += read(f"let {helper}({', '.join(meant)}) = {unparse(body)}")
                found += read(f"{name}({whole}) = {helper}({', '.join(meant.values())})")
        elif statement.keyword != "var":
            found.append(changed(statement, pack))
    return sorted(found, key=lambda statement: statement.keyword != "title")
