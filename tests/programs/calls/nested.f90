! A module's procedure, and a contained one that reaches its host's variables through a register.
module physics
contains
  real(8) function force(x)
    real(8), value :: x
    force = 2 * x
  end function

  subroutine step(total)
    real(8) :: total, here
    integer :: i
    here = 0
    do i = 1, 5
      call kick()
    end do
    total = total + here
  contains
    subroutine kick()
      here = here + force(1.5d0)
    end subroutine
  end subroutine
end module

program nested
  use physics
  real(8) :: total = 0
  integer :: i
  do i = 1, 20
    call step(total)
  end do
  print '(f6.1)', total
end program
