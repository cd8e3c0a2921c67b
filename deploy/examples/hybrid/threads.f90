! Each OpenMP thread of each rank says which CPU it runs on.
program threads
    use, intrinsic :: iso_c_binding, only: c_int
    use mpi_f08
    use omp_lib
    implicit none
    interface
        integer(c_int) function sched_getcpu() bind(c)
            import
        end function
    end interface
    integer :: rank, provided

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    !$omp parallel
    print '(4(a, i0))', 'rank ', rank, ' thread ', omp_get_thread_num(), ' of ', &
        omp_get_num_threads(), ' on CPU ', sched_getcpu()
    !$omp end parallel
    call MPI_Finalize()
end program
