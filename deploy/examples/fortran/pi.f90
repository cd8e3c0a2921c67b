! Pi by the midpoint rule, with the intervals dealt out to the ranks.
program pi
    use mpi_f08
    implicit none
    integer, parameter :: intervals = 10000000
    integer :: rank, ranks, i
    double precision :: part, total

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    part = 0
    do i = rank, intervals - 1, ranks
        part = part + 4 / (1 + ((i + 0.5d0) / intervals)**2)
    end do
    call MPI_Reduce(part, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD)
    if (rank == 0) print '(a, f10.8, a, i0, a)', 'pi is ', total / intervals, ' on ', ranks, ' ranks'
    call MPI_Finalize()
end program
