"""A refutation's witness, evaluated again."""

from tests.hunt.instance import Instance, symbols_of
from tests.hunt.members import classes_of
from tests.hunt.numeric import Point
from tests.hunt.obligations import Inequality, nudged
from tests.hunt.reading import Comparison
from tests.hunt.search import holds
from tests.hunt.terms import ONE, ZERO, BeyondReach
from tests.hunt.verdicts import Statements

_LARGEST_SIZE = 40


def _coordinates(instance, values):
    """The vars, `t` and `z` may be left out where they do not matter."""
    given = dict.fromkeys(instance.coordinates, ZERO)
    for symbol in (instance.time, instance.level):
        is_named = symbol.value in values and symbol.value not in instance.blocks
        given[symbol] = instance.read(values[symbol.value]) if is_named else ONE
    for block in (*instance.params, *instance.variables):
        if block.name in values:
            given |= block.coordinates(instance.read(values[block.name]))
    return given


def _classes_missed(instance, given, random):
    fixed = [Comparison(symbol, "==", given[symbol]) for symbol in symbols_of(instance.params)]
    statements = Statements(instance, fixed, (), random)
    wanted = {name: statements.of(f"class.{name}") for name, _ in classes_of(instance.spec)}
    for line in instance.spec.lines["everywhere"]:
        wanted[f"such that {line}"] = [Inequality(line, statements.domain, *part) for part in instance.read(line)]
    return [name for name, parts in wanted.items() if any(part.counterexample() for part in parts)]


def witness_faults(spec, found, found_domain, check, random):
    witness = check.witness
    if witness is None:
        return [f"{check.id} is refuted without a witness"]
    sizes = {name: int(witness.values.get(name, 1)) for name in spec.sizes}
    if max(sizes.values(), default=0) > _LARGEST_SIZE:
        raise BeyondReach("a very large witness")
    instance = Instance(spec, sizes, found | ({"F": ([], witness.member)} if witness.member else {}))
    given = _coordinates(instance, witness.values)
    if witness.member and (missed := _classes_missed(instance, given, random)):
        return [f"{check.id} is refuted by {witness.member}, which is not {missed[0]}"]
    statements = Statements(instance, [], found_domain, random)
    point, obligations = Point({symbol: Point({})(term) for symbol, term in given.items()}), statements.of(check.id)
    # At a kink, or where the formula of a derivative is undefined, the failure shows just beside the point.
    points = [point, *nudged(point, statements.everywhere)] if holds(point, statements.everywhere.conditions) else []
    if any(obligation.fails_at(near) for near in points for obligation in obligations):
        return []
    return [f"{check.id} is refuted, but holds at the witness {point}: {witness.failure}"]
