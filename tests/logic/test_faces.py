from sympy import Rational, S, Symbol

from lyapsym.logic import faces
from tests.logic.bench import twin
from tests.logic.examples import (
    BOWL,
    MOVED,
)

x = Symbol("x")


@twin(faces.barrier, BOWL + "; domain x < 2", true=3, false=5)
def test_a_level_set_keeps_off_the_face(bench, c):
    return bench.face, x**2, c, ()


@twin(faces.margin, BOWL + "; domain x < 2", true=3, false=5)
def test_a_level_set_lies_deep_in_the_face(bench, c):
    return bench.face, c, S(4), ()


@twin(faces.receding, MOVED + "; domain x^2 < 4", true=0, false=3)
def test_the_flow_recedes_from_the_face(bench, c):
    return bench.face, ()


@twin(faces.gronwall, MOVED + "; domain x > 0", true=0, false="-1/10")
def test_the_flow_slows_down_at_the_face(bench, c):
    return bench.face, S(2)


@twin(faces.inwards, MOVED + "; domain x > 0", true="1/10", false="-1/10")
def test_the_flow_points_inwards(bench, c):
    return bench.face, ()


@twin(faces.segments, BOWL + "; domain x > 0", true="2/5", false="3/5")
def test_a_step_ends_inside_a_flat_face(bench, c):
    return bench.face, S.One, c, ()


@twin(faces.segments, BOWL + "; domain (x + 1/2)^2 > {c}", true="-1/100", false="1/100")
def test_a_step_may_not_jump_a_hole(bench, c):
    return bench.face, S.One, S.One, ()


@twin(faces.trap, BOWL + "; domain x^2 < 2", true=1, false="11/10")
def test_a_step_does_not_overshoot_a_trap(bench, c):
    return bench.face, S(3), c, S(2), ()


@twin(faces.short_path, BOWL + "; domain x > {c}", true="-1/10", false="1/10")
def test_the_flow_is_too_short_to_leave_a_ball(bench, c):
    return (1 - c) ** 2, Rational(1, 4), None, (), None


@twin(faces.short_path, BOWL + "; domain x > -11/10", true=2, false="1/2")
def test_descent_is_too_short_to_leave_a_ball(bench, c):
    return Rational(21, 10) ** 2, Rational(1, 4), c, (), None


@twin(faces.short_path, "var x; F(x) = x^2; domain x > {c}; start x >= 1/2, x <= 1", true="-6/10", false="1/10")
def test_a_set_of_starts_leaves_the_path_less_room(bench, c):
    return (Rational(3, 4) - c) ** 2, Rational(1, 4), None, (), ((Rational(3, 4),), Rational(1, 16), S.One)
