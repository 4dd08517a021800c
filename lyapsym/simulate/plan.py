"""What a user asks of a simulation."""

from dataclasses import dataclass

from lyapsym.language.problem import SpecError

DEFAULT_STEPS, DEFAULT_RUNS, DEFAULT_DELTA = 1000, 100, 0.1
MOST_STEPS, MOST_RUNS = 10**7, 10**5


@dataclass(frozen=True)
class Plan:
    steps: int = DEFAULT_STEPS
    runs: int = DEFAULT_RUNS
    seed: int = 0
    size: int = 4
    """For each size that is not set, if the spec allows it."""

    def __post_init__(self) -> None:
        for name, most in (("steps", MOST_STEPS), ("runs", MOST_RUNS)):
            if not 1 <= getattr(self, name) <= most:
                raise SpecError(f"the number of {name} must be from 1 to {most:,}, not {getattr(self, name):,}")
        if self.seed < 0:
            raise SpecError(f"the seed must be 0 or more, not {self.seed}")
