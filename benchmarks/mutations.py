"""Small wrong changes to the code of each rule, which can be put into the running process."""

import ast
import inspect
import pkgutil
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from importlib import import_module
from types import CodeType, ModuleType
from typing import Any

from lyapsym import logic
from lyapsym.kernel import checker
from lyapsym.logic import theorem

_FLIPPED = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq}
_SIGNS = {ast.Add: ast.Sub, ast.Sub: ast.Add}
_PAIRS = [("lower", "upper"), ("low", "high"), ("min", "max"), ("any", "all"), ("Add", "Mul")]
_OPPOSITE = {first: second for pair in _PAIRS for first, second in (pair, pair[::-1])}
_OTHER_ORDER = {">": ">=", ">=": ">"}
_KERNEL = "__import__('lyapsym').kernel"
_COUNTING = {"spend", "meter"}
# The calls that are guards: of a condition, of a list of premises, of one premise, and of several guards.
_ASSERTING = {"insist", "confirm"}
_LISTING = {"require", "require_defined", "of_constants", "at_each_point", "conjunction"}
_ASKING = {"prove", "require_below", "require_instance", "ask", "obligation", "signs", "_prove", "_follow"}
_CHECKING = {"_below", "_in_params", "_require_state_function", "_require_guards", "require_run"}


@dataclass
class Function:
    module: ModuleType
    path: tuple[str, ...]
    tree: ast.FunctionDef
    rules: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return ".".join((self.module.__name__.removeprefix("lyapsym."), *self.path))

    def install(self, tree: ast.FunctionDef) -> None:
        """The function object stays, so all who hold it run the new code."""
        found: Any = self.module
        for name in self.path:
            found = vars(found)[name]
        found = inspect.unwrap(getattr(found, "fget", None) or getattr(found, "func", found))
        code = compile(ast.fix_missing_locations(ast.Module([tree], [])), self.module.__file__, "exec")
        found.__code__ = next(x for x in code.co_consts if isinstance(x, CodeType) and x.co_name == tree.name)


@dataclass
class Mutant:
    name: str
    """It has no line number, so that it outlasts other edits."""
    kind: str
    function: Function
    statement: ast.stmt
    old: ast.AST
    new: ast.AST

    def install(self) -> None:
        self.function.install(deepcopy(self.function.tree, {id(self.old): self.new}))


def rules() -> dict[str, Any]:
    """From the product's two registries."""
    for module in pkgutil.walk_packages(logic.__path__, "lyapsym.logic."):
        import_module(module.name)
    kernel = {f"kernel.{name}": checker.rule_named(name) for name in checker.RULES}
    return kernel | {f"logic.{name}": inspect.unwrap(rule) for name, rule in theorem.RULES.items()}


def functions() -> list[Function]:
    """Each rule, and the functions and classes of its module that it uses."""
    found: dict[tuple[str, ...], Function] = {}
    kinds, trees = (ast.FunctionDef, ast.ClassDef), {}
    for label, rule in rules().items():
        module = import_module(rule.__module__)
        if module not in trees:
            trees[module] = {x.name: x for x in ast.parse(inspect.getsource(module)).body if isinstance(x, kinds)}
        tops, used = trees[module], [rule.__name__]
        for name in used:
            names = (node.id for node in ast.walk(tops[name]) if isinstance(node, ast.Name))
            used += [
                other
                for other in dict.fromkeys(names)
                if other in tops and other not in used and not other.endswith("_cost")
            ]
            is_class = isinstance(tops[name], ast.ClassDef)
            for tree in tops[name].body if is_class else [tops[name]]:
                if isinstance(tree, ast.FunctionDef):
                    path = (name, tree.name) if is_class else (name,)
                    found.setdefault((module.__name__, *path), Function(module, path, tree)).rules.append(label)
    return list(found.values())


def mutants(function: Function) -> Iterator[Mutant]:
    seen: Counter[str] = Counter()
    last = function.tree.body[-1]
    if function.tree.name in checker.RULES and function.name.startswith("kernel.") and ast.unparse(last) != "return ()":
        closed = ast.Return(ast.Tuple([], ast.Load()))
        yield Mutant(f"{function.name}: drop the subgoals", "guard", function, last, last, closed)
    for statement, node in _nodes(function.tree.body, function.tree):
        for kind, old, new, text in _changes(node):
            if kind != "guard" and isinstance(old, ast.Constant | ast.Name):
                text += f" in {_short(_parent(statement, old))}"
            seen[text] += 1
            name = f"{function.name}: {text}" + f" ({seen[text]})" * (seen[text] > 1)
            yield Mutant(name, kind, function, statement, old, new)


def _parent(statement: ast.AST, node: ast.AST) -> ast.AST:
    parents = (x for x in ast.walk(statement) if any(child is node for child in ast.iter_child_nodes(x)))
    return next((x for x in parents if isinstance(x, ast.expr)), node)


def _nodes(nodes: Any, statement: ast.stmt) -> Iterator[tuple[ast.stmt, ast.AST]]:
    """Each with its statement. Messages, annotations, indices and the counting of work decide nothing."""
    for node in nodes:
        if isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr | ast.arguments) or _called(node) in _COUNTING:
            continue
        own = node if isinstance(node, ast.stmt) else statement
        yield own, node
        skipped = [getattr(node, name, None) for name in ("slice", "annotation", "returns")]
        yield from _nodes((child for child in ast.iter_child_nodes(node) if child not in skipped), own)


def _called(node: ast.AST) -> str:
    return getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""


def _short(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 48 else f"{text[:45]}..."


def _with(node: ast.AST, **fields: Any) -> Any:
    return type(node)(**dict(ast.iter_fields(node)) | fields)


def _dropped(node: ast.AST, name: str) -> Iterator[tuple[str, ast.AST, ast.AST, str]]:
    parts = getattr(node, name)
    for k, part in enumerate(parts):
        rest = [*parts[:k], *parts[k + 1 :]]
        new = rest[0] if isinstance(node, ast.BoolOp) and len(rest) == 1 else _with(node, **{name: rest})
        yield "guard", node, new, f"drop {_short(part)}"


def _guards(node: ast.AST) -> Iterator[tuple[str, ast.AST, ast.AST, str]]:
    """A guard with several parts loses one at a time."""
    match node:
        case ast.If(ast.BoolOp(ast.Or()) as test, [ast.Raise()]):
            yield from _dropped(test, "values")
        case ast.If(test, [ast.Raise()]):
            yield "guard", test, ast.Constant(False), f"drop {_short(test)}"
        case ast.Expr(ast.Call(_, [first, *others]) as call) if (
            _called(call) in _ASSERTING | _LISTING | _ASKING | _CHECKING
        ):
            if _called(call) in _ASSERTING and isinstance(first, ast.BoolOp) and isinstance(first.op, ast.And):
                yield from _dropped(first, "values")
            elif _called(call) in _LISTING and isinstance(first, ast.List) and len(first.elts) > 1:
                yield from _dropped(first, "elts")
            elif _called(call) in ("require", "require_defined") and others:
                yield from _dropped(call, "args")
            else:
                yield "guard", node, ast.Pass(), f"drop {_called(call)}({_arguments(call)})"
        case ast.Call(_, [ast.List([_, _, *_]) as parts]) if _called(node) == "conjunction":
            yield from _dropped(parts, "elts")
        case ast.Call(_, [first, *_]) if _called(node) == "defined":
            # A condition stays, but need not be defined. That a term is defined becomes true.
            text = ast.unparse(first)
            new = f"{text} if {_KERNEL}.polynomials.is_condition({text}) else {_KERNEL}.terms.TRUE"
            yield "guard", node, ast.parse(new, mode="eval").body, f"drop {_short(node)}"


def _arguments(call: ast.Call) -> str:
    return _short(ast.Tuple(call.args[:1] if _called(call) in _ASSERTING else call.args)).removeprefix("(").rstrip(",)")


def _changes(node: ast.AST) -> Iterator[tuple[str, ast.AST, ast.AST, str]]:
    yield from _guards(node)
    new: ast.AST
    match node:
        case ast.Compare(_, [op]) if type(op) in _FLIPPED:
            kind, new = "comparison", _with(node, ops=[_FLIPPED[type(op)]()])
        case ast.Call(ast.Name("at_most" | "below"), [left, right]):
            kind, new = "comparison", _with(node, args=[right, left])
        case ast.Constant(">" | ">=" as order):
            kind, new = "comparison", ast.Constant(_OTHER_ORDER[order])
        case ast.Constant(int() as number) if not isinstance(number, bool):
            kind, new = "constant", ast.Constant(number - 1)
        case ast.BinOp(_, op, _) | ast.AugAssign(_, op, _) if type(op) in _SIGNS:
            kind, new = "sign", _with(node, op=_SIGNS[type(op)]())
        case ast.UnaryOp(ast.USub(), operand):
            kind, new = "sign", operand
        case ast.Call(ast.Name("negate"), [operand]):
            kind, new = "sign", operand
        case ast.Attribute(_, name, ast.Load()) if name in _OPPOSITE:
            kind, new = "comparison", _with(node, attr=_OPPOSITE[name])
        case ast.Name("min" | "max" | "any" | "all" as name):
            kind, new = "comparison", _with(node, id=_OPPOSITE[name])
        case _:
            return
    is_long, verb = len(ast.unparse(node)) > 16, "negate" if kind == "sign" else "flip"
    yield kind, node, new, f"{verb} {_short(node)}" if is_long else f"{_short(node)} -> {_short(new)}"
