"""The process in which problems are analysed, one after another."""

import gc
from importlib import import_module

from lyapsym.language.problem import SpecError
from lyapsym.processes import Receive, Send


def serve(receive: Receive, send: Send) -> None:
    """Answers each `Job` with pairs (partial report, activity), and then a `Report` or a `SpecError`."""
    gc.disable()  # Imports make no garbage, and collecting during sympy's takes a fifth of its time.
    import_module("sympy")  # Before the solver starts, as the top process is using the other core to parse.
    from lyapsym.prove.prover import Prover

    with Prover() as prover:  # Its solver then warms up there while the theory is imported.
        from lyapsym.theory.analysis import analyse

        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
        while True:
            try:
                send(analyse(receive(), prover, lambda report, activity: send((report, activity))))
            except SpecError as error:
                send(error)
