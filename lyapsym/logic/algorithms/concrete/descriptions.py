"""The facts by which a class describes a formula, and the spec on that class.

| key | fact, with the constant c |
| --- | --- |
| `X.CLASS` | X is in this class. It is F, f, or the part S of F that is left when h is cut from it |
| `distance`, `excess` | at the start, some minimizer is within c; F is at most c |
| `noise`, `variance` | the mean square of `grad(f)` there, or of `grad(f) - grad(F)` anywhere, is at most c^2 |
| `diameter` | that of the constraint set is at most c |
"""

from collections.abc import Mapping
from dataclasses import replace

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.language import rewriting
from lyapsym.language.method_resolver import free_parts
from lyapsym.language.notation import Statement, parse_formula
from lyapsym.language.outline import Outline
from lyapsym.language.problem import Problem
from lyapsym.language.rewriting import STEPS, changed, defines, mentions, written
from lyapsym.language.summands import Cut, split, sum_text, summands
from lyapsym.language.tree import Node, walk

_OF_THE_RUN = (*STEPS, "invariant", "show", "measure", "batch", "set", "assume")
_OF_THE_WHOLE = {"F.smooth", "f.smooth", "f.lipschitz"}
"""With one of these facts F needs no parts: it is differentiable, or the mean of f."""
_HYPOTHESES = {
    "distance": "start norm({w} - {v}) <= {c}",
    "excess": "start F <= {c}",
    "noise": "assume E[norm(grad(f({v})))^2] <= ({c})^2",
    "variance": "assume E[norm(grad(f) - grad(F))^2] <= ({c})^2",
}


def minimizer_name(problem: Problem) -> str:
    return rewriting.fresh(["v"], problem.text)["v"]


def on_the_class(problem: Problem, facts: Mapping[str, str], cut: Cut, has_minimizer: bool, is_stated: bool) -> str:
    """The spec's own method and aims, with these facts in the place of the formula.

    With `is_stated`, the facts speak of the spec's `minimizer`, which its aims may then name.
    """
    assert problem.method
    if problem.variables[1:] and not problem.method.named:
        raise Unsupported("A class describes a function of one var.")
    if problem.domain:
        raise Unsupported("A class says nothing of the `domain`.")
    statements = rewriting.in_one_var(problem)
    ((variable, kind),) = [pair for each in statements if each.keyword == "var" for pair in each.declared]
    w, v, own = variable.value, minimizer_name(problem), rewriting.fresh(["S", "h"], problem.text)
    space = kind if kind and kind.args else parse_formula("vector(1)")
    smooth, rough = split(problem, cut)
    parts = {"S": smooth, "h": rough} if rough else {} if facts.keys() & _OF_THE_WHOLE else {"S": smooth}
    same = {sum_text(problem, terms): own[name] for name, terms in parts.items()}
    drawn = {"f", *(declared.name for random in problem.randoms for declared in random.names)}
    means = {
        x: y for x, y in problem.method.formulas.items() if drawn.isdisjoint(z.value for z in free_parts(y, "expect"))
    }
    lets = {name: same.get(sum_text(problem, summands(problem, formula))) for name, formula in means.items()}
    # A let's text is what it means only if no argument or index can take the place of a name in it.
    outline, bound = Outline(statements), rewriting.rebound(statements) - {w}
    names = {
        x: function for x, function in lets.items() if function and bound.isdisjoint({x, *outline.seen_by_lets[x]})
    }
    classes = {name: _classes(facts, name) for name in ("F", "f", "S", "h")}
    uses = {name: f"{own[name]}({w})" for name in parts}
    if "norm1" in mentions(*(x for x in statements if x.keyword in STEPS)) and rough:
        uses["h"] = sum_text(problem, rough)
    lines = [f"var {w} : {rewriting.unparse(space)}", *[f"param {v} : {rewriting.unparse(space)}"] * has_minimizer]
    lines += [f"function {own[name]} is {classes[name if rough else 'F']}" for name in parts]
    lines += [f"F({w}) = {' + '.join(uses.values())}"] if parts else [f"F is {classes['F']}"] * bool(classes["F"])
    lines += [f"f is {classes['f']}"] * bool(classes["f"]) + [f"minimizer {v}"] * has_minimizer
    lines += [text.format(w=w, v=v, c=facts[key]) for key, text in _HYPOTHESES.items() if key in facts]
    if problem.method.named and not any(each.keyword == "method" for each in statements):
        lines.append(f"method {problem.method.named}")
    if problem.method.constraint:
        lines.append("constraint convex" + (f", diameter({facts['diameter']})" if "diameter" in facts else ""))
    stated = [x.formulas[0] for x in statements if x.keyword == "minimizer" and is_stated and has_minimizer]
    stated = [x for x in stated if bound.isdisjoint(outline.names_seen(x))]

    def change(node: Node) -> Node:
        node = rewriting.renaming(names)(node) if node.value in names else node
        if node.op == "add" and node.args[1:] == tuple(Node("neg", (x,)) for x in stated) and node.args[0] == variable:
            return replace(node, args=(variable, Node("neg", (Node("name", value=v),))))
        return node if problem.variables[0].shape or problem.variables[1:] else _of_a_line(node, w)

    run = [changed(_typed(each, problem, space), change) for each in _of_the_run(problem, statements, names)]
    return "\n".join(lines) + "\n" + written(run)


def _classes(facts: Mapping[str, str], function: str) -> str:
    own = {key.partition(".")[2]: constant for key, constant in facts.items() if key.startswith(f"{function}.")}
    return ", ".join(name + f"({constant})" * bool(constant) for name, constant in own.items())


def _of_the_run(problem: Problem, statements: list[Statement], replaced: Mapping[str, str]) -> list[Statement]:
    """The statements that say nothing of the loss, with the lets and randoms that they use."""
    kept = [x for x in statements if x.keyword in (*_OF_THE_RUN, "param") or defines(x) == ["Phi"]]
    helpers = [x for x in statements if x.keyword in ("let", "random") and replaced.keys().isdisjoint(defines(x))]

    def needed(roots: list[Statement]) -> list[Statement]:
        found = [x for x in helpers if mentions(*roots).intersection(defines(x)) and x not in roots]
        return needed(roots + found) if found else roots

    run, loss = needed(kept), needed([x for x in statements if not x.keyword and defines(x) != ["Phi"]])
    if any(each.keyword == "random" and each in loss for each in run):
        raise Unsupported("A step uses the loss's own noise, of which a class says nothing.")
    nodes = [node for each in run for formula in each.formulas for node in walk(formula)]
    slopes = sum(node.value in ("grad", "subgrad") and node.args[0].value == "f" for node in nodes if node.args)
    if (uses := sum(node.value == "f" for node in nodes)) > slopes or (uses and "F" in problem.functions):
        raise Unsupported("A class knows only the gradient of `f`, where `F` is its mean.")
    return [each for each in statements if each in run]


def _of_a_line(node: Node, variable: str) -> Node:
    """Writes `abs` and squares with `norm`, as the inner spec reads a real var as a vector with one entry."""
    is_point = node.args and (node.args[0].value in ("grad", variable) or node.args[0].op == "add")
    if node.op == "pow" and node.args[1] == Node("number", value="2") and is_point:
        return replace(node, args=(Node("call", node.args[:1], "norm"), node.args[1]))
    return replace(node, value="norm") if (node.op, node.value) == ("call", "abs") else node


def _typed(statement: Statement, problem: Problem, space: Node) -> Statement:
    """Beside a real var, a state that starts at 0 is taken to lie on the var's line."""
    is_bare = statement.keyword == "state" and statement.formulas[0] == Node("number", value="0")
    if not is_bare or problem.variables[0].shape:
        return statement
    return replace(statement, declared=((statement.declared[0][0], space),))
