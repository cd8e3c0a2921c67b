! The functions of rankwise.h. Compile this file with the program: modules differ by compiler.
module rankwise
  use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_int, c_int64_t
  implicit none

  interface
    ! Counts from 0.
    integer(c_int64_t) function rankwise_block_start(count, rank, ranks) bind(c)
      import
      integer(c_int64_t), value :: count
      integer(c_int), value :: rank, ranks
    end function

    logical(c_bool) function rankwise_is_new() bind(c)
      import
    end function

    logical(c_bool) function rankwise_resizing(progress) bind(c)
      import
      real(c_double), value :: progress
    end function

    ! Pass the address from c_loc.
    subroutine rankwise_move_copy(data, bytes) bind(c)
      use, intrinsic :: iso_c_binding
      type(c_ptr), value :: data
      integer(c_int64_t), value :: bytes
    end subroutine

    subroutine rankwise_move_block(block, count, item_bytes) bind(c)
      use, intrinsic :: iso_c_binding
      type(c_ptr), value :: block
      integer(c_int64_t), value :: count, item_bytes
    end subroutine

    integer(c_int) function rankwise_bridge() bind(c, name="rankwise_bridge_fortran")
      import
    end function

    subroutine rankwise_finish() bind(c)
    end subroutine
  end interface
end module
