! Timers, memory marks and traces for Fortran: `use assay`, and link with -lassay. What assay.h says
! of these holds here. Trailing blanks are no part of a name.
!
! The module has no code, so for another compiler `FC -c assay.F90` makes all that is needed. With
! -DASSAY_DISABLE it makes empty procedures instead: link those, and not the library.
module assay
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_null_ptr, c_ptr
  implicit none
  private :: c_double, c_int, c_null_ptr, c_ptr

  type, bind(c) :: assay_timer
    type(c_ptr), private :: handle = c_null_ptr
  end type

  integer(c_int), parameter :: assay_table = 0, assay_file = 1, assay_verbose = 2, assay_trace = 3
  integer(c_int), parameter :: assay_calls = 0, assay_seconds = 1, assay_self_seconds = 2, &
                               assay_thread_seconds = 3, assay_threads = 4

#ifdef ASSAY_DISABLE
#define USES
#define ZERO figure_at = 0
contains
#else
#define USES import
#define ZERO
  interface
#endif
    subroutine assay_begin(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine assay_end(name)
      character(*), intent(in) :: name
    end subroutine

    subroutine assay_timer_get(timer, name)
      USES
      type(assay_timer), intent(inout) :: timer
      character(*), intent(in) :: name
    end subroutine

    subroutine assay_timer_start(timer)
      USES
      type(assay_timer), intent(in) :: timer
    end subroutine

    subroutine assay_timer_stop(timer)
      USES
      type(assay_timer), intent(in) :: timer
    end subroutine

    subroutine assay_mark(label)
      character(*), intent(in) :: label
    end subroutine

    ! `on` is a default logical.
    subroutine assay_set(option, on)
      USES
      integer(c_int), intent(in) :: option
      logical, intent(in) :: on
    end subroutine

    subroutine assay_report()
    end subroutine

    ! A failure is a warning on stderr.
    subroutine assay_write(path)
      character(*), intent(in) :: path
    end subroutine

    ! A figure of the region with a path such as "step/solve"; 0 if there is none.
    function assay_query(path, figure) result(figure_at)
      USES
      character(*), intent(in) :: path
      integer(c_int), intent(in) :: figure
      real(c_double) :: figure_at
      ZERO
    end function
#ifndef ASSAY_DISABLE
  end interface
#endif
end module
