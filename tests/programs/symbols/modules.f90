! A module procedure, a contained one, an external one, and an OpenMP region in the program.
module heat
  implicit none
contains
  subroutine diffuse(field)
    real, intent(inout) :: field(:)
    integer :: i
    !$omp parallel do ! in diffuse
    do i = 1, size(field)
      field(i) = sqrt(field(i)) + i
    end do
    call damp(field(1))
  contains
    subroutine damp(cell)
      real, intent(inout) :: cell
      cell = exp(-cell)
    end subroutine
  end subroutine
end module

subroutine show(total)
  real, intent(in) :: total
  print *, total
end subroutine

program simulation
  use heat
  implicit none
  real :: field(1000)
  call random_number(field)
  !$omp parallel ! in simulation
  print *, field(2)
  !$omp end parallel
  call diffuse(field)
  call show(sum(field))
end program
