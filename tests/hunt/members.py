"""Functions of known classes. Their curvatures `a <= b` and width `s` are params, so the search picks the worst."""

import re

from tests.hunt.reading import Spec
from tests.hunt.terms import BeyondReach

HIDDEN = ("member_a", "member_b", "member_s")
_CONVEX = {"convex": "a > 0", "star_convex": "a > 0", "linearizable": "1 <= {0}"}
_SMOOTH = {"smooth": "b <= {0}", "generalized_smooth": "b <= {0}"}
_STRONG = dict.fromkeys(("strongly_convex", "one_point_convex", "quadratic_growth", "pl"), "{0} <= a")
_KL = {"kl": "{0}*{ceiling}^({1}) <= 2*a"}
_MEMBERS = {
    "(a*norm(U)^2 + (b - a)*FIRST^2)/2": _CONVEX | _SMOOTH | _STRONG | _KL | {"linearizable": "1/2 <= {0}"},
    "a*norm(U)^2/2 + (b - a)*max(FIRST, 0)^2/2": _CONVEX | _STRONG | _KL | {"smooth": "b <= {0}"},
    "a*norm(U)^2/2 + (b - a)*(1 - cos(FIRST))/2 + (b - a)*FIRST^2/4": _CONVEX | _SMOOTH | _STRONG | _KL,
    "b*if(norm(U) <= s, norm(U)^2/2, s*norm(U) - s^2/2)": _CONVEX | {"smooth": "b <= {0}", "lipschitz": "b*s <= {0}"},
    "b*s*(sqrt(s^2 + norm(U)^2) - s)": _CONVEX | _SMOOTH | {"lipschitz": "b*s <= {0}"},
    "b*FIRST^2/2": _CONVEX | _SMOOTH | {"pl": "{0} <= b"},
    "b*norm(U)^4": _CONVEX,
    "b*(cosh(FIRST) - 1)": _CONVEX | {"pl": "{0} <= b", "generalized_smooth": "b <= {0}, 1 <= {1}"},
    # Not convex.
    "a*(norm(U)^2 + 3*sin(FIRST)^2)": {
        "smooth": "8*a <= {0}",
        "pl": "32*{0} <= a",
        "quadratic_growth": "{0} <= 2*a",
        "one_point_convex": "{0} <= 0.69*a",
        "linearizable": "6 <= {0}",
    },
    "b*log(1 + norm(U)^2)/2": _SMOOTH | {"lipschitz": "b <= 2*{0}"},
}


def classes_of(spec, keyword="class"):
    """Each class's name, with the texts of its constants."""
    found = re.findall(r"(\w+)(?:\(((?:[^()]|\([^()]*\))*)\))?", ", ".join(spec.lines[keyword]))
    return [(name, [f"({constant})" for constant in constants.split(",") if constant]) for name, constants in found]


def _hidden(text):
    return re.sub(r"\b([abs])\b", r"member_\1", text)


def draw_member(spec: Spec, random):
    """A formula for F, and the conditions under which it is in all of the spec's classes."""
    declared, classes = spec.declared("var"), classes_of(spec) + classes_of(spec, "example")
    ceilings = [found[1] for line in spec.lines["domain"] if (found := re.fullmatch(r"F\S* <=? (\w+)", line))]
    fitting = [formula for formula, table in _MEMBERS.items() if all(name in table for name, _ in classes)]
    name, is_vector = declared[0].names[0], declared[0].kind == "vector"
    needs_ceiling = any(name == "kl" for name, _ in classes)
    is_one_var = len(declared) == len(declared[0].names) == 1 and declared[0].kind in ("real", "vector")
    if not fitting or not is_one_var or (needs_ceiling and not ceilings):
        raise BeyondReach("no member of these classes")
    formula = fitting[random.integers(len(fitting))]
    table, ceiling = _MEMBERS[formula], "".join(ceilings[:1])
    conditions = [_hidden(table[name]).format(*constants, ceiling=ceiling) for name, constants in classes]
    conditions += [f"0 < {constant}" for _, constants in classes_of(spec) for constant in constants]
    offset = f"({name} - ({spec.lines['minimizer'][0]}))" if spec.lines["minimizer"] else name
    body = _hidden(formula).replace("FIRST", "U[1]" if is_vector else "U").replace("U", offset)
    return body, [_hidden("0 < a <= b, s > 0"), *conditions]
