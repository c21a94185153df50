! crash_fortran faults under a call with known arguments.
subroutine solve(steps, tolerance, verbose, grid, label, copied)
  integer :: steps
  real(8) :: tolerance, grid(:)
  logical :: verbose
  character(*) :: label
  integer, value :: copied
  integer, pointer, volatile :: nowhere
  nullify(nowhere)
  nowhere = 0
  if (verbose) grid(nowhere) = steps * tolerance + len(label) + copied
end subroutine

subroutine crash_fortran() bind(c)
  interface
    subroutine solve(steps, tolerance, verbose, grid, label, copied)
      integer :: steps
      real(8) :: tolerance, grid(:)
      logical :: verbose
      character(*) :: label
      integer, value :: copied
    end subroutine
  end interface
  real(8), save :: grid(3)
  call solve(12, 0.25d0, .true., grid, 'abc', -3)
end subroutine
