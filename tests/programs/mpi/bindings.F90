! Two ranks write a ledger as ledger.c does, through the binding that -DBINDING names:
! 77 for mpif.h, 90 for `use mpi`, and 2008 for `use mpi_f08`.
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#define SOURCE_OF(status) status%MPI_SOURCE
#else
#define HANDLE(kind) integer
#define SOURCE_OF(status) status(MPI_SOURCE)
#endif
! Enters the call that follows on the line. The `if` is for gfortran 12, which gives some calls of a
! generic interface the line of the construct around them.
#define PLANT(name, peer, bytes) if (planted(__LINE__, name, peer, bytes))

program bindings
#if BINDING == 2008
    use mpi_f08
#elif BINDING == 90
    use mpi
#endif
    implicit none
#if BINDING == 77
    include 'mpif.h'
#endif
#if BINDING == 2008
    type(MPI_Status) :: status
#else
    integer :: status(MPI_STATUS_SIZE)
#endif
    integer, parameter :: nobody = -1, unchecked = -2, nothing = -1
    HANDLE(MPI_Comm) :: turned
    HANDLE(MPI_Datatype) :: comb, types(2), own_types(2)
    HANDLE(MPI_Request) :: requests(2)
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Win) :: window
    integer, asynchronous :: a(100) = 0, b(100) = 0, shown(100) = 0
    integer :: me, other, ledger, e, i, counts(2) = [1, 2], starts(2) = [0, 16], own(2)
    integer :: entry_count = 0
    character(80) :: name, entries(50)

    PLANT('MPI_Init', nobody, nothing) call MPI_Init(e)
    call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
    other = 1 - me
    ! In this one, the other rank is called `me`.
    call MPI_Comm_split(MPI_COMM_WORLD, 0, other, turned, e)

    do i = 1, 3
        call MPI_Type_vector(i, 2, 5, MPI_INTEGER, comb, e)
        call MPI_Type_commit(comb, e)
        PLANT('MPI_Irecv', other, nothing) call MPI_Irecv(b, 50, MPI_INTEGER, me, 7, turned, requests(1), e)
        PLANT('MPI_Send', other, 16 * i) call MPI_Send(a, 2, comb, me, 7, turned, e)
        PLANT('MPI_Wait', other, nothing) call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
        call MPI_Type_free(comb, e)
    end do
    PLANT('MPI_Isend', other, 12) call MPI_Isend(a, 3, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(1), e)
    PLANT('MPI_Recv', other, nothing) call MPI_Recv(b, 9, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, status, e)
    if (SOURCE_OF(status) /= other) error stop 'the status is wrong'
    PLANT('MPI_Waitall', unchecked, nothing) call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, e)
    PLANT('MPI_Send', nobody, nothing) call MPI_Send(a, 3, MPI_INTEGER, MPI_PROC_NULL, 0, turned, e)
    PLANT('MPI_Sendrecv', other, 20) call MPI_Sendrecv(a(1:10:2), 5, MPI_INTEGER, me, 0, b, 9, MPI_INTEGER, me, 0, turned, status, e)

    call MPI_Send_init(a, 5, MPI_DOUBLE_PRECISION, me, 0, turned, requests(1), e)
    call MPI_Recv_init(b, 5, MPI_DOUBLE_PRECISION, me, 0, turned, requests(2), e)
    do i = 1, 2
        PLANT('MPI_Start', other, nothing) call MPI_Start(requests(2), e)
        PLANT('MPI_Start', other, 40) call MPI_Start(requests(1), e)
        PLANT('MPI_Waitall', unchecked, nothing) call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    end do
    if (e == 0) call MPI_Request_free(requests(1), e)
    if (e == 0) call MPI_Request_free(requests(2), e)

    PLANT('MPI_Bcast', nobody, merge(48, nothing, me == 1)) call MPI_Bcast(b, 3, MPI_DOUBLE_COMPLEX, 0, turned, e)
    PLANT('MPI_Allreduce', nobody, 28) call MPI_Allreduce(MPI_IN_PLACE, b, 7, MPI_INTEGER, MPI_SUM, turned, e)
    PLANT('MPI_Allgather', nobody, 12) call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, b, 3, MPI_INTEGER, turned, e)
    types = [MPI_INTEGER, MPI_DOUBLE_PRECISION]
    own_types = types(other + 1)
    own = counts(other + 1)
    PLANT('MPI_Alltoallw', nobody, 4 + 16) call MPI_Alltoallw(a, counts, starts, types, b, own, starts, own_types, turned, e)
    PLANT('MPI_Barrier', nobody, nothing) call MPI_Barrier(turned, e)

    call MPI_Win_create(shown, 400_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, turned, window, e)
    call MPI_Win_fence(0, window, e)
    PLANT('MPI_Put', other, 24) call MPI_Put(a, 6, MPI_INTEGER, me, 0_MPI_ADDRESS_KIND, 6, MPI_INTEGER, window, e)
    call MPI_Win_fence(0, window, e)
    if (e == 0) call MPI_Win_free(window, e)

    call get_environment_variable('DATA', name)
    call MPI_File_open(turned, name, MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, e)
    PLANT('MPI_File_write_at_all', nobody, 36) call MPI_File_write_at_all(file, 36_MPI_OFFSET_KIND * me, a, 9, MPI_INTEGER, status, e)
    if (e == 0) call MPI_File_close(file, e)

    PLANT('MPI_Finalize', nobody, nothing) call MPI_Finalize(e)
    write (name, '(a, i0)') 'ledger.', me
    open (newunit=ledger, file=name)
    write (ledger, '(a)') (trim(entries(i)), i = 1, entry_count)
contains
    logical function planted(line, call, peer, bytes)
        integer, intent(in) :: line, peer, bytes
        character(*), intent(in) :: call
        entry_count = entry_count + 1
        write (entries(entry_count), '(*(g0, 1x))') 'bindings.F90', line, call, peer, bytes, 1, &
            merge(0, 1, bytes == nothing)
        planted = .true.
    end function
end program
