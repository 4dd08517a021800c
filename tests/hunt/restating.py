"""The same problem in other words. No check may be proved in one wording and refuted in the other."""

import re

_NEW_NAMES = ("theta", "lambda", "gamma", "beta", "point", "b0", "S", "N", "eta", "kappa", "delta", "x1", "oo", "D")
"""Some of these mean something to sympy, to Python or to a report."""


def _renamed(lines, random):
    unused = [name for name in _NEW_NAMES if not any(line.startswith(f"# --set {name}=") for line in lines)]
    names = dict(zip("xywvkWML", random.sample(unused, 8), strict=True))
    return [re.sub(r"\b\w+\b", lambda name: names.get(name[0], name[0]), line) for line in lines]


def _reordered(lines, random):
    swapped = [line.replace("var x, y", "var y, x") for line in lines]
    return random.sample(swapped, len(lines))


def _with_idle_variable(lines, _):
    heads = [re.sub(r"\b(F|f|Phi|R)\(x", r"\1(idle, x", line.replace("var x", "var idle, x")) for line in lines]
    return [line + ", idle = 1" if line.startswith("start x =") else line for line in heads]


def _changed_variables(lines, shift, scale):
    """With old = scale*new + shift, and every function divided by scale^2, the paths are the same."""
    square = f"({scale})^2"

    def old(text):
        text = re.sub(r"\b(F|Phi)\b(\([xy, ]*\))?", rf"({square}*\1)", text)
        text = re.sub(r"\bz\b", f"({square}*z)", text)
        return re.sub(r"\b[xy]\b", lambda name: f"(({scale})*{name[0]} + {shift})", text)

    def changed(line):
        keyword, _, rest = line.partition(" ")
        if line.startswith("start x ="):
            return re.sub(r"= ([^,]*)", rf"= (\1 - {shift})/({scale})", line)
        if keyword in ("domain", "start", "claim"):
            return f"{keyword} {old(rest)}"
        if keyword == "minimum" and rest != "unknown":
            return f"minimum ({rest})/{square}"
        if "(" in keyword:
            head, _, body = line.partition(" = ")
            return f"{head} = ({old(body)})" + ("" if keyword.startswith("rho") else f"/{square}")
        return line

    return [changed(line) for line in lines]


def _shifted(lines, random):
    return _changed_variables(lines, random.choice(["1", "(1/3)", "10"]), "1")


def _rescaled(lines, random):
    return _changed_variables(lines, "0", random.choice(["-1", "3", "1/10", "100"]))


def restated(lines, random):
    is_plain = lines[0].startswith("var x") and not any(line.startswith(("F is", "let", "#")) for line in lines)
    ways = [_renamed, _reordered] + [_with_idle_variable, _shifted, _rescaled] * 2 * is_plain
    return "\n".join(random.choice(ways)(lines, random)) + "\n"
