"""One way to make each `any`. It need not be right: a run checks the conditions at every step.

A choice is a constant plus multiples of those parts of its conditions that have its shape. One step of Newton's method
then moves it towards the equations among the conditions.
"""

from collections.abc import Collection, Iterator

from lyapsym.calculus.unsupported import Unsupported
from lyapsym.kernel.terms import Term, add, var
from lyapsym.language.problem import Declaration, Expr, descendants
from lyapsym.logic.algorithms.examples.interpreter import Interpreter
from lyapsym.logic.algorithms.examples.scalars import Array, conjuncts, eliminated, gradient, replaced

CONSTANT, MULTIPLE = "#constant", "#multiple"


def make_choices(interpreter: Interpreter) -> dict[str, Term]:
    """A term for each entry of each `any`. The interpreter is told of them."""
    method = interpreter.method
    open_names = [declared for choice in method.choices for declared in choice.names]
    unmade = set(interpreter.names(*open_names))
    made: dict[str, Term] = {}

    def choose(terms: Array) -> Array:
        if any(not unmade.isdisjoint(term.names) for term in terms):
            raise Unsupported("A run cannot make a choice whose conditions take a mean of it.")
        return replaced(terms, made)

    interpreter.choose = choose
    for choice in method.choices:
        later = {declared.name for declared in open_names if not unmade.isdisjoint(interpreter.entries(declared))}
        guess: dict[str, Term] = {}
        for declared in choice.names:
            parts = dict.fromkeys(part for c in choice.conditions for part in _parts(c.expr, declared, later))
            arrays = [interpreter.array(part, in_step=True) for part in parts]
            for place, name in enumerate(interpreter.entries(declared)):
                multiples = (var(f"{MULTIPLE}:{declared.name}:{j}") * each[place] for j, each in enumerate(arrays))
                guess.setdefault(name, var(f"{CONSTANT}:{name}") + add(multiples))
        conditions = conjuncts(*(interpreter.term(condition, in_step=True) for condition in choice.conditions))
        equations = [c.args[0] for c in conditions if c.op == "==" and not c.names.isdisjoint(guess)]
        solved = list(guess)[: len(equations)]
        residuals = tuple(equations[: len(solved)])
        moves, _ = eliminated([gradient(residual, solved) for residual in residuals], residuals)
        for name, move in zip(solved, replaced(moves, guess), strict=True):
            guess = guess | {name: guess[name] - move}
        unmade -= guess.keys()
        made |= zip(guess, choose(tuple(guess.values())), strict=True)
    return made


def _parts(node: Expr, declared: Declaration, later: Collection[str]) -> Iterator[Expr]:
    is_free = not any(part.op == "next" or (part.op == "name" and part.value in later) for part in descendants([node]))
    if is_free and node.shape == declared.shape and node.op not in ("compare", "and", "neg", "number", "zero"):
        yield node
    elif node.op not in ("next", "expect"):
        for argument in node.args:
            yield from _parts(argument, declared, later)
