"""Products and quotients in a formula tree, taken apart and put together."""

from lyapsym.language.tree import Node, quotient


def factors(node: Node, is_above: bool = True) -> list[tuple[Node, bool]]:
    """Each factor in order, and whether it is above the line."""
    if node.op == "mul":
        return [pair for factor in node.args for pair in factors(factor, is_above)]
    if node.op == "div":
        return factors(node.args[0], is_above) + factors(node.args[1], not is_above)
    return [(node, is_above)]


def abbreviated(node: Node, value: Node, name: Node) -> Node:
    """The same formula, with `name` wherever a product has all the factors of `value`."""
    wanted, remaining = _without_ones(factors(value)), _without_ones(factors(node))
    if wanted and all(remaining.count(factor) >= wanted.count(factor) for factor in wanted):
        for factor in wanted:
            remaining.remove(factor)
        above = [part for part, is_above in remaining if is_above]
        return quotient([*above, name], [part for part, is_above in remaining if not is_above])
    return Node(node.op, tuple([abbreviated(argument, value, name) for argument in node.args]), node.value)


def _without_ones(pairs: list[tuple[Node, bool]]) -> list[tuple[Node, bool]]:
    return [pair for pair in pairs if pair[0] != Node("number", value="1")]
