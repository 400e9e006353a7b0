"""Several processes, through mpi4py."""

import os
import sys
import time
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from mpi4py.MPI import Intracomm
    from numpy.typing import NDArray

# A rank that has failed gives the others this long to fail alike, before it ends the job.
_SECONDS_BEFORE_ABORT = 10.0

# For the last exchange, which must not be taken for a sum that another rank still waits in.
_exit_comm: "Intracomm"


def _mpi() -> ModuleType:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as cause:
        raise ImportError(
            "MPI needs mpi4py and an MPI library; pip install 'contradiv[mpi]', and load the cluster's MPI or "
            f"pip install mpich ({str(cause).splitlines()[0]})"
        ) from cause
    return MPI


class Ranks:
    """Every rank of `comm` must make one at the same time."""

    def __init__(self, comm: "Intracomm") -> None:
        mpi = _mpi()
        if mpi.Query_thread() < mpi.THREAD_SERIALIZED:
            raise RuntimeError("MPI was started without threads; set mpi4py.rc.thread_level = 'serialized' first")
        self.comm, self.rank, self.count, self._in_place = comm, comm.Get_rank(), comm.Get_size(), mpi.IN_PLACE
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
        machine = mpi.Get_processor_name()
        ranks_sharing_cores = sum(
            where == machine and bool(theirs & cores) for where, theirs in comm.allgather((machine, cores))
        )
        self.threads = max(1, len(cores) // ranks_sharing_cores)

    def sum(self, values: "NDArray[np.float32]") -> None:
        self.comm.Allreduce(self._in_place, values)


def join_world() -> Ranks:
    global _exit_comm
    world = _mpi().COMM_WORLD
    _exit_comm = world.Dup()
    return Ranks(world)


def leave_world(status: int, message: str) -> None:
    barrier, deadline = _exit_comm.Ibarrier(), time.monotonic() + _SECONDS_BEFORE_ABORT
    while not barrier.Test():
        if status and time.monotonic() > deadline:
            print(f"rank {_exit_comm.Get_rank()}: {message}", file=sys.stderr, flush=True)
            _exit_comm.Abort(status)
        time.sleep(0.002)
    if _exit_comm.allgather(message).index(message) == _exit_comm.Get_rank() and message:
        print(message, file=sys.stderr)
