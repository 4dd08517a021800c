"""Points at which to look: small simple numbers, where poles, kinks and ties tend to be, and a few others."""

import numpy as np
from flint import arb

from tests.hunt.grammar.evaluator import Evaluator
from tests.hunt.grammar.outcomes import Undefined, Unsure
from tests.hunt.grammar.syntax import parsed

NUMBERS = ("0", "0", "1", "1", "-1", "-1", "2", "-2", "1/2", "-1/2", "3", "3/4", "-3/2")
_OTHERS = ("1/64", "-1/64", "7", "-7", "1/8", "5/4", "-5/16")
_TASTES = (0, 1, 1, 0.5, 0.125)


def truth(evaluator, node, scope=None):
    """True, False, "undefined", or None where that is in doubt."""
    try:
        return bool(evaluator(node, scope))
    except Undefined:
        return "undefined"
    except Unsure:
        return None


def any_value(random, kind, size):
    """As text."""
    pool = NUMBERS if random.random() < 0.75 else _OTHERS
    if kind == "real":
        return random.choice(pool)
    if kind == "vector":
        return f"[{', '.join(random.choice(pool) for _ in range(size))}]"
    cells = {(i, j): random.choice(pool) for i in range(size) for j in range(size)}
    rows = (
        [cells[(min(i, j), max(i, j)) if kind == "symmetric" else (i, j)] for j in range(size)] for i in range(size)
    )
    return str(list(rows)).replace("'", "")


def valued(spec, texts):
    evaluator = Evaluator(spec, {})
    return {name: evaluator(parsed(text)) for name, text in texts.items()}


def _any_point(spec, random, anchor):
    size = int(anchor[spec.sizes[0]]) if spec.sizes and spec.sizes[0] in anchor else 2
    size = random.choice((size, size, 1, 2, 3)) if spec.sizes else size
    texts = dict.fromkeys(spec.sizes, str(size))
    is_kept = 0.5 * all(anchor.get(name) == text for name, text in texts.items())
    for name, kind in (spec.params | spec.variables).items():
        length = size if kind == ("real",) or isinstance(kind[1], str) else round(float(kind[1]))
        keeps = name in anchor and random.random() < (0.5 if kind == ("real",) else is_kept)
        texts[name] = anchor[name] if keeps else any_value(random, kind[0], length)
    return texts


def pinned(spec, point, conditions):
    """Moved onto each equation that names a var or a param."""
    for condition in conditions:
        if condition[0] == "and":
            point = pinned(spec, point, condition[1:])
        elif condition[0] == "==" and isinstance(condition[1], str) and condition[1] in point:
            point = point | {condition[1]: Evaluator(spec, point)(condition[2]) + point[condition[1]] * 0}
    return point


def points(spec, random, anchor, conditions, count):
    """Up to so many distinct points that meet the conditions, each as an evaluator. The anchor is tried first."""
    seen, found = set(), []
    for attempt in range(4 * count):
        texts = _any_point(spec, random, anchor) if attempt or not anchor else dict(anchor)
        texts = texts if texts.keys() >= {*spec.params, *spec.variables} else _any_point(spec, random, anchor)
        tastes = [random.choice(_TASTES) for _ in range(4)] if spec.unknowns else [0] * 4
        try:
            point = pinned(spec, valued(spec, texts) | {"tastes": np.array([*map(arb, tastes)])}, conditions)
        except (Undefined, Unsure):
            continue
        if (key := tuple(float(x) for value in point.values() for x in np.ravel(value))) not in seen:
            seen.add(key)
            if truth(evaluator := Evaluator(spec, point), ("and", *conditions)) is True:
                found.append(evaluator)
        if len(found) == count:
            break
    return found
