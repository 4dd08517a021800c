from sympy import S

from lyapsym.logic import staying
from lyapsym.logic.faces import barrier
from tests.logic.bench import twin
from tests.logic.examples import (
    MOVED,
)


@twin(staying.flow_stays, MOVED + "; domain x < 2", true="6/5", false=3)
def test_the_levels_hold_at_the_start(bench, c):
    level = (bench.context.objective.value, S.Half)
    return (level,), (barrier(bench.context, bench.face, *level, ()),), ()
