"""The process in which problems are analysed, one after another."""

import gc
from queue import SimpleQueue
from threading import Thread

from lyapsym.job import Job
from lyapsym.language.problem import SpecError
from lyapsym.processes import Receive, Send


def serve(receive: Receive, send: Send) -> None:
    """Answers each `Job` with pairs (partial report, activity), and then a `Report` or a `SpecError`."""
    gc.disable()  # Imports make no garbage, and collecting during sympy's takes a fifth of its time.
    from lyapsym.prove.prover import Prover
    from lyapsym.tactics.estimate.child_tasks import SERVER

    # A job shows that the top process has parsed its spec and left the other core to the solver, which warms up there.
    started: SimpleQueue[tuple[Job, Prover]] = SimpleQueue()
    Thread(target=lambda: started.put((receive(), Prover(server=SERVER))), daemon=True).start()
    from lyapsym.analysis.ordering import analyse

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    job, prover = started.get()
    while True:
        try:
            send(analyse(job, prover, lambda report, activity: send((report, activity))))
        except SpecError as error:
            send(error)
        job = receive()
