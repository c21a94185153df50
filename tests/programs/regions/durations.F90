! As durations.c.
program durations
  use assay
#ifdef WITH_MPI
  use mpi_f08
#endif
  !$ use omp_lib
  implicit none
  integer :: rank = 0, i, thread
  character(32) :: name
  type(assay_timer) :: timer
  interface
    subroutine usleep(microseconds) bind(c)
      integer, value :: microseconds
    end subroutine
  end interface

#ifdef WITH_MPI
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
#endif
  do i = 1, 2
    call assay_begin('step')
    call last_for(0.02, 'step', 100 * rank)
    call assay_begin('solve')
    call last_for(0.04 * (rank + 1), 'step/solve', 100 * rank)
    call assay_end('solve')
    !$omp parallel num_threads(2) private(thread)
    thread = 0
    !$ thread = omp_get_thread_num()
    call assay_begin('kernel')
    call last_for(0.03 * (thread + 1), 'step/kernel', 100 * rank + thread)
    call assay_end('kernel')
    !$omp end parallel
    call assay_end('step')
  end do
  write (name, '(a, i0)') 'only', rank
  call assay_timer_get(timer, name)
  call assay_timer_start(timer)
  call last_for(0.01, trim(name), 100 * rank)
  call assay_timer_stop(timer)
  call assay_mark('filled')
#ifndef ASSAY_DISABLE
  if (nint(assay_query('step/solve', assay_calls)) /= 2) error stop
#endif
#ifdef WITH_MPI
  call MPI_Finalize()
#endif
contains
  subroutine last_for(seconds, path, who)
    real, intent(in) :: seconds
    character(*), intent(in) :: path
    integer, intent(in) :: who
    integer(8) :: start, finish, rate
    call system_clock(start, rate)
    call usleep(int(seconds * 1e6))
    call system_clock(finish)
    print '(a, 1x, i0, 1x, f9.6)', path, who, real(finish - start) / real(rate)
    flush (6)
  end subroutine
end program
