"""The proved bounds against the number of steps, as an SVG drawing that needs no library and no run."""

import math
from html import escape

from lyapsym.language.tree import Node, substitute
from lyapsym.report import phrases
from lyapsym.report.decimals import logarithm
from lyapsym.report.model import Guarantee, Report
from lyapsym.report.prose import formula

_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _POINTS = 340, 170, 44, 132, 40
_COLOURS = {"sgd": "#D55E00"}
_LONGEST_BOUND = 400


def charts(report: Report) -> str:
    """One for each bound that is a falling function of the steps alone."""
    drawn = (_chart(report, found) for found in phrases.shown_guarantees(report, False))
    body = "".join(drawn)
    return f'<div class="charts">{body}</div>' if body else ""


def _chart(report: Report, guarantee: Guarantee) -> str:
    goal = guarantee.target or guarantee.usual
    if not goal or guarantee.method.is_continuous or len(guarantee.bound) > _LONGEST_BOUND:
        return ""
    bound, is_linear = formula(guarantee.bound), guarantee.order == "linear"
    first = goal.steps if guarantee.conditions else 1  # The conditions are known to hold at the count.
    last = max(goal.steps * (2 if first > 1 else 1), 10)
    chance = formula(goal.chance or "1")
    if not (isinstance(bound, Node) and isinstance(chance, Node)) or (guarantee.conditions and not is_linear):
        return ""
    shares = [k / _POINTS for k in range(_POINTS + 1)]
    counts = [first + (last - first) * s if is_linear else first * (last / first) ** s for s in shares]
    values = ({report.steps_name: Node("number", value=f"{x:.9g}"), report.delta_name: chance} for x in counts)
    heights = [y for at in values if (y := logarithm(substitute(bound, at))) is not None]
    if len(heights) < len(counts) or max(heights) - min(heights) < 0.1:
        return ""
    low, high = math.floor(min(heights)), math.ceil(max(heights))

    def place(share: float, height: float) -> tuple[float, float]:
        return _LEFT + share * (_WIDTH - _LEFT - 24), _BOTTOM - (height - low) / (high - low) * (_BOTTOM - 26)

    parts = []
    for level in range(high, low - 1, -math.ceil((high - low) / 4)):
        (x, y), end = place(0, level), place(1, level)[0]
        parts.append(f'<path d="M{x},{y:.1f}H{end}" stroke="#8885"/>')
        parts.append(_label(x - 4, y + 4, f'10<tspan dy="-4" font-size="8">{level}</tspan>'.replace(">-", ">−"), "end"))
    parts += [_label(place(s, low)[0], _BOTTOM + 15, f"{round(counts[int(s * _POINTS)]):,.8g}") for s in (0, 0.5, 1)]
    line = " ".join("{:.1f},{:.1f}".format(*place(*pair)) for pair in zip(shares, heights, strict=True))
    colour = _COLOURS.get(guarantee.algorithm, "#0072B2")
    parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
    title = escape(f"The proved bound for {guarantee.check or guarantee.method.label}")
    axis = "steps" + ", on a log scale" * (not is_linear) + f", at δ = {escape(goal.chance or '')}" * bool(goal.chance)
    parts += [_label(_WIDTH / 2, 13, title), _label(_WIDTH / 2, _HEIGHT - 6, axis)]
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">{"".join(parts)}</svg>'


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="11" fill="currentColor">{text}</text>'
