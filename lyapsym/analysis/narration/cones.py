"""Small linear programs in exact arithmetic, which need no slow import."""

from collections.abc import Sequence

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

_PENALTY, _MOST_PIVOTS = 10**9, 200


def weights(columns: Sequence[Sequence[fmpq]], target: Sequence[fmpq]) -> dict[int, fmpq] | None:
    """Positive weights of small sum, by which some of the columns add up to the target. The simplex method."""
    rows, count = len(target), len(columns)
    lines = [[(-1 if y < 0 else 1) * x for x in (*(column[i] for column in columns), y)] for i, y in enumerate(target)]
    costs = [fmpq(j < count) - _PENALTY * sum((line[j] for line in lines), fmpq()) for j in range(count + 1)]
    # Whole numbers are far faster than fractions, and each division is exact, as in Bareiss's elimination.
    table, basis, divisor = fmpq_mat([*lines, costs]).numer_denom()[0], dict[int, int](), fmpz(1)
    for _ in range(_MOST_PIVOTS if count else 0):
        entering = min(range(count), key=lambda j: table[rows, j])
        column = [table[i, entering] for i in range(rows + 1)]
        ratios = [(fmpq(table[i, count], column[i]), i in basis, i) for i in range(rows) if column[i] > 0]
        if column[rows] >= 0 or not ratios:
            break
        leaving = min(ratios)[2]
        line, pivot = fmpz_mat([[table[leaving, j] for j in range(count + 1)]]), column[leaving]
        column[leaving] -= divisor
        table, divisor = (table * pivot - fmpz_mat(rows + 1, 1, column) * line) / divisor, pivot
        basis[leaving] = entering
    if any(table[i, count] != 0 for i in range(rows) if i not in basis):
        return None
    return {j: fmpq(table[i, count], table[i, j]) for i, j in basis.items() if table[i, count] != 0}
