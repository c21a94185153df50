! Uses what libgfortran keeps for itself. With an argument, it also loses an array.
program hello
  implicit none
  real :: number
  character(20) :: text
  real, pointer, volatile :: field(:)
  integer :: i

  call random_number(number)
  write (text, '(f5.2)') number
  open (10, status='scratch')
  write (10, *) text
  close (10)
  do i = 1, command_argument_count()
    allocate (field(100)) ! line: allocate
    nullify (field)
  end do
  print '(a)', 'hello'
end program hello
