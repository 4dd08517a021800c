"""The judge's own reading of a spec, by way of Python's parser.

A tree is a name, an Arb ball, or a tuple of an operator and its arguments.
"""

import ast
import re
from collections import defaultdict
from functools import lru_cache

from flint import arb, ctx

BITS = 1100
_TOKEN = re.compile(r"(\.\.)|(\d+(?:\.(?!\.)\d*)?(?:e[+-]?\d+)?)|(\w+)|(\^)|(?<![<>=!])(=)(?!=)")
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.BitOr: ".."}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_SAMPLE = "sample"
"""The hidden noise of an `f` that has no formula."""


def _as_python(text):
    def translated(match):
        span, number, name, power, _ = match.groups()
        if number or name:
            return f"'{number}'" if number else name if name == "and" else f"_{name}"
        return "|" if span else "**" if power else "=="

    return ast.parse(_TOKEN.sub(translated, text.strip()), mode="eval").body


def tidied(text):
    """With no more brackets than it needs, so that the checker must know the precedence of each operator."""
    text = re.sub(r"\b_|'", "", ast.unparse(_as_python(text)))
    text = re.sub(r"== (\w+) \| ", r"= \1..", text)
    return text.replace(" ** ", "^").replace(" * ", "*").replace(" / ", "/")


def _tree(node):
    match node:
        case ast.Constant(value):
            return arb(value)
        case ast.Name(name):
            return name[1:]
        case ast.UnaryOp(op, operand):
            return ("negative", _tree(operand)) if isinstance(op, ast.USub) else _tree(operand)
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)], _tree(left), _tree(right)
        case ast.Compare(left, ops, others):
            sides = [_tree(side) for side in (left, *others)]
            links = [(_RELATIONS[type(op)], *sides[k : k + 2]) for k, op in enumerate(ops)]
            return links[0] if len(links) == 1 else ("and", *links)
        case ast.BoolOp(_, parts):
            return "and", *map(_tree, parts)
        case ast.List(parts) | ast.Tuple(parts):
            return "list", *map(_tree, parts)
        case ast.Call(ast.Name(name), parts):
            return name[1:], *map(_tree, parts)
        case ast.Subscript(ast.Name("_E"), body):
            return "E", _tree(body)
        case ast.Subscript(whole, places):
            return "index", _tree(whole), *map(_tree, places.elts if isinstance(places, ast.Tuple) else [places])
    raise SyntaxError(ast.dump(node))


@lru_cache(4096)
def parsed(text):
    with ctx.workprec(BITS):
        return _tree(_as_python(text))


def subtrees(node):
    yield node
    for part in node[1:] if isinstance(node, tuple) else ():
        yield from subtrees(part)


def _items(text):
    return list(parsed(f"[{text}]")[1:])


def _declared(text):
    """Each name with its type, such as `("vector", "d")`. A type covers the names before it."""
    names, waiting = {}, []
    for name, kind in re.findall(r"(\w+)\s*(?::\s*(\w+(?:\(.*?\))?))?", text):
        waiting.append(name)
        if kind:
            names |= dict.fromkeys(waiting, ("real",) if kind == "real" else parsed(kind))
            waiting = []
    return names | dict.fromkeys(waiting, ("real",))


class Spec:
    """One statement to a line. `tables` has the true rows of each data file, as text."""

    def __init__(self, text, tables=None):
        self.variables, self.params, self.randoms, self.states, self.choices = {}, {}, [], {}, {}
        self.lets, self.functions, self.unknowns, self.updates = {}, {}, {}, {}
        self.lines, self.is_timed, self._mentions = defaultdict(list), False, {}
        for line in filter(None, (line.partition("#")[0].strip() for line in text.splitlines())):
            self._read(re.sub(r'rows\("(.*)"\)', lambda match: tables[match[1]], line))
        if "F" in self.functions or "f" in self.functions and "F" not in self.mentions("f"):
            self.lines["class"] = self.unknowns.pop("F", [])
        elif "f" in self.unknowns:
            self.unknowns["f"] += self.unknowns.pop("F", [])
            self.randoms.append(({_SAMPLE: ("real",)}, parsed("choice(0, 1)")))
        if "F" not in self.functions | self.unknowns and "f" in self.functions | self.unknowns:
            self.functions["F"] = self.functions.get("f", [tuple(self.variables)])[0], ("E", "f")
        self._mentions, order = {}, self.functions.get("F", [()])[0]
        self.variables = (
            {name: self.variables[name] for name in order} if {*order} == {*self.variables} else self.variables
        )
        self.noises = {name for names, _ in self.randoms for name in names}
        kinds = (self.variables | self.params).values()
        self.sizes = sorted({size for kind in kinds for size in kind[1:] if isinstance(size, str)})

    def _read(self, line):
        keyword, _, rest = line.partition(" ")
        left, _, right = rest.partition(" = ")
        if keyword in ("var", "param", "tune"):
            (self.variables if keyword == "var" else self.params).update(_declared(rest))
            self.lines[keyword].append(rest)
        elif keyword == "random":
            self.randoms.append((_declared(rest.partition("~")[0]), parsed(rest.partition("~")[2])))
        elif keyword == "state":
            self.states[left.split()[0]] = parsed(right)
        elif keyword in ("next", "d/dt"):
            self.updates[left], self.is_timed = parsed(right), keyword == "d/dt"
        elif keyword == "any":
            self.choices[rest.split()[0]] = "and", *_items(rest.partition(" where ")[2])
        elif match := re.fullmatch(r"(?:function |operator )?(\w+) is (.*)", line):
            self.unknowns.setdefault(match[1], []).extend(_items(match[2]))
            self.lines[keyword].append(match[1])
        elif match := re.fullmatch(r"(let \w+|F|f|R|Phi|g|psi|rho|chi)(?:\((.*?)\))? = (.*)", line):
            book = self.lets if keyword == "let" or not match[2] else self.functions
            book[match[1].split()[-1]] = tuple(re.findall(r"\w+", match[2] or "")), parsed(match[3])
        elif keyword == "claim":
            self.lines[keyword].append(("and", *_items(rest)))
        elif keyword != "title":
            self.lines[keyword] += _items(rest)

    def mentions(self, node):
        """The names in a tree, and in all the definitions that it leads to."""
        if id(node) not in self._mentions:
            found, waiting = set(), [node]
            bodies = {name: body for name, (_, body) in (self.lets | self.functions).items()} | self.choices
            while waiting:
                heads = {
                    part[0] if isinstance(part, tuple) else part
                    for part in subtrees(waiting.pop())
                    if not isinstance(part, arb)
                } - found
                waiting += [bodies[name] for name in heads if name in bodies]
                waiting += self.updates.values() if "next" in heads else ()
                found |= heads
            self._mentions[id(node)] = node, found | ({_SAMPLE} if "f" in found else set())
        return self._mentions[id(node)][1]

    def formals(self, name):
        """The vars, in the order in which this function takes them."""
        formals = self.functions.get(name, [()])[0][: len(self.variables)]
        return formals if {*formals} == {*self.variables} else tuple(self.variables)

    def in_order(self, name, arguments):
        """That of the vars, where a function takes them in another."""
        if len(self.variables) > 1 and name in ("F", "f", "Phi", "R"):
            formals = self.formals(name)
            return [*(arguments[formals.index(var)] for var in self.variables), *arguments[len(formals) :]]
        return arguments

    @property
    def minimizer(self):
        """A tree for each var."""
        items = self.lines["minimizer"]
        if len(items) == 1 < len(self.variables):
            return items[0][1:]
        return [item[2] if isinstance(item, tuple) and item[0] == "==" else item for item in items]
