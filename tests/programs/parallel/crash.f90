! gfortran's own handler prints a backtrace and raises the signal again.
module grid
  implicit none
contains
  subroutine fill(cell, count, level)
    real(8), pointer :: cell
    integer, intent(in) :: count
    real(8), intent(in) :: level
    cell = count * level ! line: fill
  end subroutine
end module

program crash
  use grid
  implicit none
  real(8), pointer :: cell => null()
  integer :: count
  count = 12 + command_argument_count()
  call fill(cell, count, count / 8d0)
end program
