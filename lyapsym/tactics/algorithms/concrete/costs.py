"""The work in one step, by which methods are compared."""

from lyapsym.kernel.evaluate import value
from lyapsym.language.library import COST
from lyapsym.language.method_resolver import names_in
from lyapsym.language.problem import Expr, descendants
from lyapsym.language.rewriting import filled
from lyapsym.logic.algorithms.concrete.transfer import Transfer
from lyapsym.logic.algorithms.examples.interpreter import Interpreter


def cost_of_step(transfer: Transfer) -> tuple[float, int] | None:
    """The mean number of samples, and the rows of the data. Without rows, a full gradient counts as one."""
    problem, form = transfer.outer, transfer.form
    assert problem.method

    def size(formula: Expr) -> float | None:
        if names_in(formula):
            return None
        return float(value(Interpreter(problem, dict.fromkeys(problem.sizes, 1)).term(formula)))  # type: ignore[arg-type]

    step = [*problem.method.updates.values(), *(x for choice in problem.method.choices for x in choice.conditions)]
    smooth = {"F", transfer.application.names["S"] if transfer.application else "F"}
    calls = [
        node for node in descendants(item.expr for item in step) if node.op in ("grad", "subgrad", "prox", "apply")
    ]
    operators = {name for name, unknown in problem.method.unknowns.items() if unknown.kind == "operator"}
    full: float | None = sum(node.value in (operators if node.op == "apply" else smooth) for node in calls)
    if form and COST in form.settings:
        full = size(transfer.context.formula(transfer.plain(filled(form.settings[COST], transfer.plan.given)), ()))
    batch = size(problem.batch.expr) if problem.batch else 1
    rows = max((len(random.rows) for random in problem.randoms), default=0)
    if full is None or batch is None:
        return None
    return full * (rows or 1) + batch * sum(node.value == "f" for node in calls), rows
