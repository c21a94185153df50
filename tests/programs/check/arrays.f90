! `arrays MODE...` commits those faults; `arrays right MODE...` does the same things rightly.
module faults
  implicit none
  type node
    type(node), pointer :: next => null()
    real(8) :: payload(4)
  end type
  logical :: is_right = .false.
  integer, volatile :: beyond = 1, three = 3
  real(8), pointer :: section(:) => null()
  real(8), allocatable :: field(:)
  real(8), pointer :: own(:) => null()
  !$omp threadprivate(own)
contains
  subroutine chain(is_closed)
    logical, intent(in) :: is_closed
    type(node), pointer, volatile :: head, tail, fresh
    integer :: i
    head => null()
    do i = 1, three
      if (is_closed) then
        allocate(fresh) ! line: cycle
      else
        allocate(fresh) ! line: list
      end if
      if (i == 1) tail => fresh
      fresh%next => head
      head => fresh
    end do
    if (is_closed) tail%next => head
    do i = 1, merge(three, 0, is_right)
      fresh => head%next
      deallocate(head)
      head => fresh
    end do
  end subroutine

  subroutine repointed()
    real(8), pointer, volatile :: values(:)
    allocate(values(100)) ! line: repointed
    if (is_right) deallocate(values)
    allocate(values(10))
    deallocate(values)
  end subroutine

  subroutine interior()
    real(8), pointer :: values(:)
    allocate(values(50)) ! line: interior
    values = 0
    section => values(11:20)
    if (is_right) deallocate(values)
  end subroutine

  subroutine in_module()
    allocate(field(70)) ! line: module
    if (is_right) deallocate(field)
  end subroutine

  subroutine in_team()
    !$omp parallel num_threads(2)
    allocate(own(30)) ! line: threadprivate
    if (is_right) deallocate(own)
    !$omp end parallel
  end subroutine

  subroutine twice()
    real(8), pointer, volatile :: values(:), alias(:)
    allocate(values(5)) ! line: twice allocation
    alias => values
    deallocate(values) ! line: twice free
    if (.not. is_right) deallocate(alias) ! line: twice fault
  end subroutine

  subroutine of_static()
    real(8), target, save :: fixed(8)
    real(8), pointer, volatile :: values(:)
    values => fixed
    if (.not. is_right) deallocate(values) ! line: of_static fault
  end subroutine

  subroutine overrun()
    real(8), allocatable, volatile :: values(:)
    allocate(values(6)) ! line: overrun allocation
    values(6 + beyond) = 1 ! line: overrun fault
  end subroutine

  subroutine stale()
    real(8), pointer, volatile :: values(:), alias(:)
    allocate(values(8)) ! line: stale allocation
    alias => values
    if (.not. is_right) deallocate(values) ! line: stale free
    alias(3) = 1 ! line: stale fault
    if (is_right) deallocate(values)
  end subroutine

  subroutine uninitialised()
    integer, allocatable, volatile :: values(:)
    allocate(values(4)) ! line: origin
    if (is_right) values = 0
    if (values(three) == 77) print *, 77 ! line: decision
  end subroutine
end module

program arrays
  use faults
  implicit none
  character(32) :: word
  integer :: i
  do i = 1, command_argument_count()
    call get_command_argument(i, word)
    select case (word)
    case ('right')
      is_right = .true.
      beyond = 0
    case ('list', 'cycle')
      call chain(word == 'cycle')
    case ('repointed')
      call repointed()
    case ('interior')
      call interior()
    case ('in_module')
      call in_module()
    case ('in_team')
      call in_team()
    case ('twice')
      call twice()
    case ('of_static')
      call of_static()
    case ('overrun')
      call overrun()
    case ('stale')
      call stale()
    case ('uninitialised')
      call uninitialised()
    case default
      stop 2
    end select
  end do
  print '(a)', 'done'
end program
