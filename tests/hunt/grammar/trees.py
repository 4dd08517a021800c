"""Formulas as nested tuples, and specs made of them. The text is for the checker alone: the judge reads the tree."""

from dataclasses import dataclass, field

_INFIX = {"+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!="}


def text(node):
    """A leaf is a name or a `Fraction`. Any other node is an operator or a function, and then its arguments."""
    if not isinstance(node, tuple):
        return node if isinstance(node, str) else f"({node})"
    op, *args = node
    parts = list(map(text, args))
    match op:
        case _ if op in _INFIX:
            return f"({parts[0]} {op} {parts[1]})"
        case "and":
            return " and ".join(parts)
        case "list":
            return f"[{', '.join(parts)}]"
        case "index":
            return f"({parts[0]})[{', '.join(parts[1:])}]"
        case "E":
            return f"E[{parts[0]}]"
        case "sum":
            return f"sum({parts[0]} = 1..2, {parts[1]})"
    return f"{op}({', '.join(parts)})"


@dataclass
class Spec:
    size: str = "2"
    variables: dict = field(default_factory=dict)
    params: dict = field(default_factory=dict)
    """Each name with its type: real, vector, matrix or symmetric."""
    noises: dict = field(default_factory=dict)
    """Each name with its equally likely values."""
    lets: dict = field(default_factory=dict)
    functions: dict = field(default_factory=dict)
    """Each name with its formal arguments and its body."""
    lines: list = field(default_factory=list)
    """Pairs of a keyword and a formula."""

    def of(self, keyword):
        return [node for word, node in self.lines if word == keyword]

    def _typed(self, kind):
        sizes = [self.size] * (2 if kind == "matrix" else 1)
        return kind if kind == "real" else f"{kind}({', '.join(sizes)})"

    def __str__(self):
        lines = [
            f"{keyword} {name} : {self._typed(kind)}"
            for keyword, names in (("var", self.variables), ("param", self.params))
            for name, kind in names.items()
        ]
        lines += [f"random {name} ~ {text(('choice', *values))}" for name, values in self.noises.items()]
        for keyword, definitions in (("let ", self.lets), ("", self.functions)):
            for name, (formals, body) in definitions.items():
                lines.append(f"{keyword}{text((name, *formals)) if formals else name} = {text(body)}")
        return "\n".join([*lines, *(f"{keyword} {text(node)}" for keyword, node in self.lines)]) + "\n"
