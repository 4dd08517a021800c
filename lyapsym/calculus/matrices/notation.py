"""What the spec's own way of writing suggests to a relaxation. None of it is assumed to be true of anything."""

from dataclasses import dataclass

from sympy import Expr

from lyapsym.calculus.layout import formula_nodes
from lyapsym.calculus.matrices.quantities import Name
from lyapsym.calculus.model import Model
from lyapsym.calculus.substitution import Part, visible_parts
from lyapsym.calculus.unsupported import Unsupported
from lyapsym.calculus.words import Block, Letter


@dataclass(frozen=True)
class Notation:
    show: Name
    blocks: tuple[Block, ...] = ()
    """The sums of matrices or vectors, those under a norm first and the gradient last."""
    sums: tuple[Expr, ...] = ()
    """Scalars that are worth keeping whole."""
    directions: frozenset[Part] = frozenset()
    variables: frozenset[Letter] = frozenset()


def notation_of(model: Model) -> Notation:
    nodes = list(formula_nodes(model.problem))
    written = [node.args[0] for node in nodes if node.op == "norm"] + [node for node in nodes if node.op == "add"]
    directions = frozenset().union(*map(visible_parts, model.direction.entries))
    try:
        entries = [entry for node in written if node.shape for entry in model.formulas(node).value.entries]
        named = [model.formulas.function(name).value for name in ("F", "Phi") if name in model.problem.functions]
        entries += model.gradient(named[0]).entries if "F" in model.problem.functions else ()
    except Unsupported:
        return Notation(model.show, directions=directions)
    blocks = dict.fromkeys(entry for entry in entries if isinstance(entry, Block) and len(entry.terms) > 1)
    variables = frozenset(key for key in model.variable_keys if isinstance(key, Letter))
    return Notation(model.show, tuple(blocks), (*named, *model.residuals), directions, variables)
