import pytest

import lyapsym
from lyapsym.language.problem import SpecError
from lyapsym.language.reader import parse_problem

CLASS = (
    "var w : vector(d)\nparam v : vector(d)\nF is strongly_convex(1), smooth(10)\nminimizer v\n"
    "start norm(w - v) <= 1\nmeasure norm(w - v)^2\n"
)


def with_states(count):
    return CLASS + "".join(f"state z{k} = w\n" for k in range(count)) + "next w = w - grad(F)/10\n"


def with_points(count):
    gradients = " + ".join(f"grad(F(w + {k}*(v - w)/{count}))" for k in range(count))
    return CLASS + f"next w = w - ({gradients})/{10 * count}\n"


@pytest.mark.parametrize(
    ("spec", "cause"), [(with_states, "at most 100 states"), (with_points, "at most 100 gradients")]
)
def test_a_method_past_a_limit_is_refused_as_it_is_read(spec, cause):
    assert parse_problem(spec(100), "spec.lyp").method
    with pytest.raises(SpecError, match=cause) as caught:
        parse_problem(spec(101), "spec.lyp")
    assert caught.value.position.line > 6


def test_a_search_past_its_limit_says_so():
    report = lyapsym.check_text(with_points(32))
    assert [check.verdict for check in report.checks] == ["proved", "unknown"]
    assert "the limit is 1,000" in report.checks[1].reason
