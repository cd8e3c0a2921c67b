"""The Frobenius norm of a matrix product whose rows are dealt out to the ranks."""

import os

import numpy
from mpi4py import MPI

ORDER = 500
world = MPI.COMM_WORLD

rows = numpy.ones((len(range(world.rank, ORDER, world.size)), ORDER))
squares = world.allreduce(numpy.sum((rows @ numpy.ones((ORDER, ORDER))) ** 2))
cpus = world.gather(sorted(os.sched_getaffinity(0)))
if world.rank == 0:
    print(f"norm {squares**0.5:.0f} from {world.size} ranks on CPUs {cpus}")
