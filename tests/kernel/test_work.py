import pytest
from flint import fmpq

from lyapsym.kernel import work
from lyapsym.kernel.checker import check, rule_named
from lyapsym.kernel.goal import Goal, Proof, Rejected
from lyapsym.kernel.serialise import from_data, to_data
from lyapsym.kernel.terms import FALSE, ONE, add, compare, num
from lyapsym.kernel.work import PastLimit, allowance, spend
from tests.kernel.excessive import PROOFS, SIGNS, X, names
from tests.kernel.goals import goal, term
from tests.kernel.test_soundness import walk

TRUE = goal("x^2 + 1 >= 2*x")


def examine(aim, data, goal_parts=0):
    with allowance(goal_parts, len(data)):
        check(aim, from_data(data))


@pytest.mark.parametrize("kind", PROOFS)
def test_a_proof_that_asks_for_too_much_is_refused_by_the_name_of_a_limit(kind):
    limit, build = PROOFS[kind]
    with pytest.raises(PastLimit, match=limit):
        examine(TRUE, build())


def test_nothing_is_counted_outside_an_allowance():
    with pytest.raises(PastLimit), allowance(0, 0):
        spend(work.STEP_WORK + 1)
    assert not work.is_counted()


def outcome(rule, aim, *data):
    try:
        return rule_named(rule)(aim, *data)
    except Rejected as rejection:
        return str(rejection)


def test_counting_changes_no_ordinary_step():
    changed = [aim for aim, _ in walk("normalise", lambda *_: True)[:40]]
    for aim in (*changed, goal("1/x - 1/x + 0*y >= 0"), goal("log(x - x) > 1/(y - y)")):
        for rule, *data in [("normalise",), ("clear", ()), ("expand", (), 1), ("compute",), ("ranges", True)]:
            with allowance(0, 0):
                counted = outcome(rule, aim, *data)
            assert counted == outcome(rule, aim, *data)


def least_allowance(monkeypatch, aim, data):
    low, high = 0, 1 << 16
    while high - low > 1:
        monkeypatch.setattr(work, "STEP_WORK", (low + high) // 2)
        try:
            examine(aim, data)
            high = work.STEP_WORK
        except PastLimit:
            low = work.STEP_WORK
    return high


def test_the_count_does_not_depend_on_what_ran_before(monkeypatch):
    aim, proof = goal("(x + y + 1)^6 + (x - 1)^2 >= (1 + y + x)^6"), Proof("identity", (term("(x - 1)^2"), ()))
    data = to_data(proof)
    needed = least_allowance(monkeypatch, aim, data)
    assert 100 < needed < 1 << 16
    for _ in range(2):
        monkeypatch.setattr(work, "STEP_WORK", needed - 1)
        with pytest.raises(PastLimit):
            examine(aim, data)
        monkeypatch.setattr(work, "STEP_WORK", needed)
        examine(aim, data)
        check(aim, proof)


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(work, "STEP_WORK", 10_000)


def test_a_larger_goal_may_take_more_work(small_steps):
    variables = names(150)
    aim = Goal((), compare(add(v * v for v in variables), ">="))
    data = to_data(Proof("identity", (add(v**2 for v in variables), ())))
    examine(aim, data, goal_parts=450)
    with pytest.raises(PastLimit):
        examine(aim, data)


def test_a_quotient_in_many_separate_variables_is_cheap():
    above, below = (add(k * v**degree + v for k, v in enumerate(names(40), 1)) for degree in (12, 10))
    ratio = above**2 / (1 + below**2)
    examine(Goal((compare(ratio, ">"),), compare(ratio, ">=")), to_data(Proof("identity", (ratio, ()))), goal_parts=500)


def test_a_long_identity_is_many_steps(small_steps):
    roots = [(X + k) ** 30 for k in range(1, 25)]
    aim = Goal(tuple(compare(-(root**2), ">") for root in roots), FALSE)
    summands = [part for k, root in enumerate(roots) for part in ((fmpq(1), (k,), ONE), (fmpq(1), (), root))]
    data = to_data(Proof("positivstellensatz", (tuple(summands), (), (0,))))
    examine(aim, data)
    with pytest.raises(PastLimit), allowance(0, 0):
        check(aim, from_data(data))


def test_boxes_are_not_added_up(small_steps):
    splits = [part for k in range(1, 100) for part in (("x", fmpq(k, 100)), 0)]
    aim = goal("0 <= x, x <= 1 |- " + " + ".join(f"exp({k}*x)" for k in range(1, 60)) + " > 0")
    with allowance(0, 0):
        check(aim, Proof("subdivide", ((*splits, 0),)))


def test_a_box_does_not_refund_other_steps(small_steps):
    box = Proof("subdivide", ((0,),))
    lemma = compare(X**2 + num(1), ">")
    proof = SIGNS
    for _ in range(9):
        proof = Proof("cases", (compare(X, ">"),), (Proof("cut", (lemma,), (box, proof)),) * 2)
    with pytest.raises(PastLimit, match="units of work"):
        examine(goal("x^2 >= 0"), to_data(proof))
