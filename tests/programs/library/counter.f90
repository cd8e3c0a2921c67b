! Holds the numbers from 1 to 1001 in blocks until the file "gate" exists, then prints their sum.
program counter
  use, intrinsic :: iso_c_binding
  use mpi
  use rankwise
  implicit none
  integer(c_int64_t), parameter :: total = 1001
  integer(c_int64_t), allocatable, target :: numbers(:)
  integer(c_int64_t) :: i, whole
  integer :: rank, ranks, peers, error
  logical :: over = .false.

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  numbers = [(i + 1, i = rankwise_block_start(total, rank, ranks), &
                         rankwise_block_start(total, rank + 1, ranks) - 1)]
  if (rankwise_is_new()) numbers = 0

  peers = 0
  do while (.not. over)
    if (rankwise_resizing(0d0)) then
      call MPI_Comm_remote_size(rankwise_bridge(), peers, error)
      call rankwise_move_block(c_loc(numbers), total, c_sizeof(i))
      call rankwise_finish()
    end if
    inquire (file="gate", exist=over)
    call MPI_Bcast(over, 1, MPI_LOGICAL, 0, MPI_COMM_WORLD, error)
  end do

  call MPI_Reduce(sum(numbers), whole, 1, MPI_INTEGER8, MPI_SUM, 0, MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0, " from ", i0, " to ", i0)', whole, peers, ranks
  call MPI_Finalize(error)
end program
