/*
 * The calls of MPI that the agent hooks, as CALL(name, family, fields of a CallType...). The fields
 * are mostly positions of arguments, from 1; agent/mpi/calls.h explains them. The collector takes
 * only the names. Each row also stands for the call's PMPI_ name, and for its large-count twin.
 */
#pragma once

/* clang-format off */

/* These two stand for a call, its non-blocking form, and its persistent one. */
#define SENDS(CALL, name, immediate) \
    CALL(name, MESSAGE, SEND_ARGUMENTS, .comm = 6) \
    CALL(immediate, MESSAGE, SEND_ARGUMENTS, .comm = 6, .request = 7) \
    CALL(name##_init, MESSAGE, SEND_ARGUMENTS, .comm = 6, .request = 7, .is_persistent = 1)
#define COLLECTIVES(CALL, name, immediate, last, ...) \
    CALL(name, COLLECTIVE, .comm = (last), __VA_ARGS__) \
    CALL(immediate, COLLECTIVE, .comm = (last), .request = (last) + 1, __VA_ARGS__) \
    CALL(name##_init, COLLECTIVE, .comm = (last), .request = (last) + 2, .is_persistent = 1, \
         __VA_ARGS__)
/* `at` is the position of the count. */
#define FILE_ACCESSES(CALL, family, suffix, at) \
    CALL(File_write##suffix, family, OF_FILE, DATA(at, (at) + 1)) \
    CALL(File_read##suffix, family, OF_FILE, DATA(at, (at) + 1), .fetches = 1)
#define FILE_REQUESTS(CALL, family, suffix, at) \
    CALL(File_iwrite##suffix, family, OF_FILE, DATA(at, (at) + 1), .request = (at) + 2) \
    CALL(File_iread##suffix, family, OF_FILE, DATA(at, (at) + 1), .request = (at) + 2, .fetches = 1)

#define DATA(count_at, type_at) .count = (count_at), .type = (type_at)
#define RECEIVED(count_at, type_at) .other_count = (count_at), .other_type = (type_at)
#define SEND_ARGUMENTS DATA(2, 3), .peer = 4, .tag = 5
#define OF_FILE .comm = 1, .object = OBJECT_FILE
#define OF_WINDOW(at) .comm = (at), .object = OBJECT_WINDOW
#define MAKES(at, how) .made = (at), .naming = NAMED_BY_##how

#define MPI_CALL_TABLE(CALL) \
    CALL(Init, INIT, ) \
    CALL(Init_thread, INIT, ) \
    CALL(Finalize, FINALIZE, ) \
    CALL(Abort, PLAIN, ) \
    \
    SENDS(CALL, Send, Isend) \
    SENDS(CALL, Bsend, Ibsend) \
    SENDS(CALL, Ssend, Issend) \
    SENDS(CALL, Rsend, Irsend) \
    CALL(Recv, MESSAGE, .source = 4, .comm = 6, .status = 7) \
    CALL(Irecv, MESSAGE, .source = 4, .comm = 6, .request = 7) \
    CALL(Recv_init, MESSAGE, .source = 4, .comm = 6, .request = 7, .is_persistent = 1) \
    CALL(Sendrecv, MESSAGE, SEND_ARGUMENTS, .source = 9, .comm = 11, .status = 12) \
    CALL(Isendrecv, MESSAGE, SEND_ARGUMENTS, .source = 9, .comm = 11, .request = 12) \
    CALL(Sendrecv_replace, MESSAGE, SEND_ARGUMENTS, .source = 6, .comm = 8, .status = 9) \
    CALL(Isendrecv_replace, MESSAGE, SEND_ARGUMENTS, .source = 6, .comm = 8, .request = 9) \
    CALL(Probe, MESSAGE, .source = 1, .comm = 3, .status = 4, .only_looks = 1) \
    CALL(Iprobe, MESSAGE, .source = 1, .comm = 3, .flag = 4, .status = 5, .only_looks = 1) \
    CALL(Mprobe, MESSAGE, .source = 1, .comm = 3, .made = 4, .status = 5) \
    CALL(Improbe, MESSAGE, .source = 1, .comm = 3, .flag = 4, .made = 5, .status = 6) \
    CALL(Mrecv, MATCHED, .made = 4) \
    CALL(Imrecv, MATCHED, .made = 4, .request = 5) \
    CALL(Psend_init, ACCESS, .partitions = 2, DATA(3, 4), .peer = 5, .comm = 7, .request = 9, \
         .is_persistent = 1) \
    CALL(Precv_init, ACCESS, .partitions = 2, DATA(3, 4), .peer = 5, .comm = 7, .request = 9, \
         .is_persistent = 1, .fetches = 1) \
    CALL(Pready, PLAIN, ) \
    CALL(Pready_range, PLAIN, ) \
    CALL(Pready_list, PLAIN, ) \
    CALL(Parrived, PLAIN, ) \
    CALL(Buffer_detach, PLAIN, ) \
    \
    CALL(Start, START, .request = 1) \
    CALL(Startall, START, .count = 1, .request = 2) \
    CALL(Wait, WAIT, .request = 1, .status = 2) \
    CALL(Test, WAIT, .request = 1, .flag = 2, .status = 3) \
    CALL(Waitall, WAIT, .count = 1, .request = 2, .status = 3) \
    CALL(Testall, WAIT, .count = 1, .request = 2, .flag = 3, .status = 4) \
    CALL(Waitany, WAIT, .count = 1, .request = 2, .index = 3, .status = 4) \
    CALL(Testany, WAIT, .count = 1, .request = 2, .index = 3, .flag = 4, .status = 5) \
    CALL(Waitsome, WAIT, .count = 1, .request = 2, .done = 3, .index = 4, .status = 5) \
    CALL(Testsome, WAIT, .count = 1, .request = 2, .done = 3, .flag = 3, .index = 4, .status = 5) \
    CALL(Request_get_status, PLAIN, ) \
    CALL(Cancel, DROP, .request = 1) \
    CALL(Request_free, DROP, .request = 1, .frees = 1) \
    \
    COLLECTIVES(CALL, Barrier, Ibarrier, 1, .flow = PART_ALL) \
    COLLECTIVES(CALL, Bcast, Ibcast, 5, .flow = PART_FROM_ROOT, .peer = 4, DATA(2, 3), \
                RECEIVED(2, 3)) \
    COLLECTIVES(CALL, Scatter, Iscatter, 8, .flow = PART_FROM_ROOT, .peer = 7, DATA(2, 3), \
                RECEIVED(5, 6), .blocks = FOR_PEERS) \
    COLLECTIVES(CALL, Scatterv, Iscatterv, 9, .flow = PART_FROM_ROOT, .peer = 8, DATA(2, 4), \
                RECEIVED(6, 7), .blocks = FOR_PEERS, .lists = LISTS_COUNTS) \
    COLLECTIVES(CALL, Reduce, Ireduce, 7, .flow = PART_TO_ROOT, .peer = 6, DATA(3, 4)) \
    COLLECTIVES(CALL, Gather, Igather, 8, .flow = PART_TO_ROOT, .peer = 7, DATA(2, 3), \
                RECEIVED(5, 6)) \
    COLLECTIVES(CALL, Gatherv, Igatherv, 9, .flow = PART_TO_ROOT, .peer = 8, DATA(2, 3), \
                RECEIVED(5, 7), .lists = LISTS_RECEIVED) \
    COLLECTIVES(CALL, Allreduce, Iallreduce, 6, .flow = PART_ALL, DATA(3, 4)) \
    COLLECTIVES(CALL, Allgather, Iallgather, 7, .flow = PART_ALL, DATA(2, 3), RECEIVED(5, 6)) \
    COLLECTIVES(CALL, Allgatherv, Iallgatherv, 8, .flow = PART_ALL, DATA(2, 3), RECEIVED(5, 7), \
                .lists = LISTS_RECEIVED) \
    COLLECTIVES(CALL, Alltoall, Ialltoall, 7, .flow = PART_ALL, DATA(2, 3), RECEIVED(5, 6), \
                .blocks = FOR_PEERS) \
    COLLECTIVES(CALL, Alltoallv, Ialltoallv, 9, .flow = PART_ALL, DATA(2, 4), RECEIVED(6, 8), \
                .blocks = FOR_PEERS, .lists = LISTS_COUNTS) \
    COLLECTIVES(CALL, Alltoallw, Ialltoallw, 9, .flow = PART_ALL, DATA(2, 4), RECEIVED(6, 8), \
                .blocks = FOR_PEERS, .lists = LISTS_TYPES) \
    COLLECTIVES(CALL, Reduce_scatter, Ireduce_scatter, 6, .flow = PART_ALL, DATA(3, 4), \
                .blocks = FOR_GROUP, .lists = LISTS_COUNTS) \
    COLLECTIVES(CALL, Reduce_scatter_block, Ireduce_scatter_block, 6, .flow = PART_ALL, \
                DATA(3, 4), .blocks = FOR_GROUP) \
    COLLECTIVES(CALL, Scan, Iscan, 6, DATA(3, 4)) \
    COLLECTIVES(CALL, Exscan, Iexscan, 6, DATA(3, 4)) \
    COLLECTIVES(CALL, Neighbor_allgather, Ineighbor_allgather, 7, DATA(2, 3)) \
    COLLECTIVES(CALL, Neighbor_allgatherv, Ineighbor_allgatherv, 8, DATA(2, 3)) \
    COLLECTIVES(CALL, Neighbor_alltoall, Ineighbor_alltoall, 7, DATA(2, 3), \
                .blocks = FOR_NEIGHBOURS) \
    COLLECTIVES(CALL, Neighbor_alltoallv, Ineighbor_alltoallv, 9, DATA(2, 4), \
                .blocks = FOR_NEIGHBOURS, .lists = LISTS_COUNTS) \
    COLLECTIVES(CALL, Neighbor_alltoallw, Ineighbor_alltoallw, 9, DATA(2, 4), \
                .blocks = FOR_NEIGHBOURS, .lists = LISTS_TYPES) \
    \
    CALL(Comm_dup, COLLECTIVE, .comm = 1, .flow = PART_ALL, MAKES(2, PARENT)) \
    CALL(Comm_dup_with_info, COLLECTIVE, .comm = 1, .flow = PART_ALL, MAKES(3, PARENT)) \
    CALL(Comm_idup, COLLECTIVE, .comm = 1, MAKES(2, PARENT), .request = 3) \
    CALL(Comm_idup_with_info, COLLECTIVE, .comm = 1, MAKES(3, PARENT), .request = 4) \
    CALL(Comm_split, COLLECTIVE, .comm = 1, .flow = PART_ALL, .tag = 2, MAKES(4, TAG)) \
    CALL(Comm_split_type, COLLECTIVE, .comm = 1, .flow = PART_ALL, MAKES(5, LEADER)) \
    CALL(Comm_create, COLLECTIVE, .comm = 1, MAKES(3, LEADER)) \
    CALL(Cart_create, COLLECTIVE, .comm = 1, MAKES(6, TAG)) \
    CALL(Cart_sub, COLLECTIVE, .comm = 1, MAKES(3, LEADER)) \
    CALL(Graph_create, COLLECTIVE, .comm = 1, MAKES(6, TAG)) \
    CALL(Dist_graph_create, COLLECTIVE, .comm = 1, MAKES(9, TAG)) \
    CALL(Dist_graph_create_adjacent, COLLECTIVE, .comm = 1, MAKES(10, TAG)) \
    CALL(Intercomm_merge, COLLECTIVE, .comm = 1, MAKES(3, TAG)) \
    CALL(Intercomm_create, COLLECTIVE, .comm = 1, MAKES(6, MEMBERS)) \
    CALL(Comm_create_group, PLAIN, .tag = 3, MAKES(4, MEMBERS)) \
    CALL(Comm_create_from_group, PLAIN, MAKES(5, MEMBERS)) \
    CALL(Intercomm_create_from_groups, PLAIN, MAKES(8, MEMBERS)) \
    CALL(Comm_spawn, PLAIN, MAKES(7, NOTHING)) \
    CALL(Comm_spawn_multiple, PLAIN, MAKES(8, NOTHING)) \
    CALL(Comm_accept, PLAIN, MAKES(5, NOTHING)) \
    CALL(Comm_connect, PLAIN, MAKES(5, NOTHING)) \
    /* In practice these wait for nobody, and ranks call them in any order. */ \
    CALL(Comm_free, PLAIN, .comm = 1, .frees = 1) \
    CALL(Comm_disconnect, PLAIN, .comm = 1, .frees = 1) \
    \
    CALL(Win_create, COLLECTIVE, .comm = 5, MAKES(6, PARENT), .product = OBJECT_WINDOW) \
    CALL(Win_allocate, COLLECTIVE, .comm = 4, MAKES(6, PARENT), .product = OBJECT_WINDOW) \
    CALL(Win_allocate_shared, COLLECTIVE, .comm = 4, MAKES(6, PARENT), .product = OBJECT_WINDOW) \
    CALL(Win_create_dynamic, COLLECTIVE, .comm = 2, MAKES(3, PARENT), .product = OBJECT_WINDOW) \
    CALL(Win_free, COLLECTIVE, OF_WINDOW(1), .frees = 1) \
    CALL(Win_fence, COLLECTIVE, OF_WINDOW(2), .flow = PART_ALL) \
    CALL(Put, ACCESS, DATA(2, 3), .peer = 4, OF_WINDOW(8)) \
    CALL(Rput, ACCESS, DATA(2, 3), .peer = 4, OF_WINDOW(8), .request = 9) \
    CALL(Get, ACCESS, DATA(2, 3), .peer = 4, OF_WINDOW(8), .fetches = 1) \
    CALL(Rget, ACCESS, DATA(2, 3), .peer = 4, OF_WINDOW(8), .fetches = 1, .request = 9) \
    CALL(Accumulate, ACCESS, DATA(2, 3), .peer = 4, OF_WINDOW(9)) \
    CALL(Raccumulate, ACCESS, DATA(2, 3), .peer = 4, OF_WINDOW(9), .request = 10) \
    CALL(Get_accumulate, ACCESS, DATA(2, 3), RECEIVED(5, 6), .peer = 7, .op = 11, OF_WINDOW(12)) \
    CALL(Rget_accumulate, ACCESS, DATA(2, 3), RECEIVED(5, 6), .peer = 7, .op = 11, OF_WINDOW(12), \
         .request = 13) \
    CALL(Fetch_and_op, ACCESS, .type = 3, .other_type = 3, .peer = 4, .op = 6, OF_WINDOW(7)) \
    CALL(Compare_and_swap, ACCESS, .type = 4, .peer = 5, OF_WINDOW(7)) \
    CALL(Win_lock, ACCESS, .peer = 2, OF_WINDOW(4)) \
    CALL(Win_unlock, ACCESS, .peer = 1, OF_WINDOW(2)) \
    CALL(Win_flush, ACCESS, .peer = 1, OF_WINDOW(2)) \
    CALL(Win_flush_local, ACCESS, .peer = 1, OF_WINDOW(2)) \
    CALL(Win_lock_all, PLAIN, ) \
    CALL(Win_unlock_all, PLAIN, ) \
    CALL(Win_flush_all, PLAIN, ) \
    CALL(Win_flush_local_all, PLAIN, ) \
    CALL(Win_sync, PLAIN, ) \
    CALL(Win_post, PLAIN, ) \
    CALL(Win_start, PLAIN, ) \
    CALL(Win_complete, PLAIN, ) \
    CALL(Win_wait, PLAIN, ) \
    CALL(Win_test, PLAIN, ) \
    \
    CALL(File_open, COLLECTIVE, .comm = 1, MAKES(5, PARENT), .product = OBJECT_FILE) \
    CALL(File_close, COLLECTIVE, OF_FILE, .frees = 1) \
    CALL(File_set_view, COLLECTIVE, OF_FILE) \
    CALL(File_set_size, COLLECTIVE, OF_FILE) \
    CALL(File_set_info, COLLECTIVE, OF_FILE) \
    CALL(File_set_atomicity, COLLECTIVE, OF_FILE) \
    CALL(File_preallocate, COLLECTIVE, OF_FILE) \
    CALL(File_seek_shared, COLLECTIVE, OF_FILE) \
    CALL(File_sync, COLLECTIVE, OF_FILE) \
    CALL(File_seek, PLAIN, ) \
    CALL(File_get_size, PLAIN, ) \
    CALL(File_delete, PLAIN, ) \
    FILE_ACCESSES(CALL, ACCESS, , 3) \
    FILE_ACCESSES(CALL, ACCESS, _at, 4) \
    FILE_ACCESSES(CALL, ACCESS, _shared, 3) \
    FILE_ACCESSES(CALL, COLLECTIVE, _all, 3) \
    FILE_ACCESSES(CALL, COLLECTIVE, _at_all, 4) \
    FILE_ACCESSES(CALL, COLLECTIVE, _ordered, 3) \
    FILE_ACCESSES(CALL, COLLECTIVE, _all_begin, 3) \
    FILE_ACCESSES(CALL, COLLECTIVE, _at_all_begin, 4) \
    FILE_ACCESSES(CALL, COLLECTIVE, _ordered_begin, 3) \
    FILE_REQUESTS(CALL, ACCESS, , 3) \
    FILE_REQUESTS(CALL, ACCESS, _at, 4) \
    FILE_REQUESTS(CALL, ACCESS, _shared, 3) \
    FILE_REQUESTS(CALL, COLLECTIVE, _all, 3) \
    FILE_REQUESTS(CALL, COLLECTIVE, _at_all, 4) \
    CALL(File_write_all_end, PLAIN, ) \
    CALL(File_write_at_all_end, PLAIN, ) \
    CALL(File_write_ordered_end, PLAIN, ) \
    CALL(File_read_all_end, PLAIN, ) \
    CALL(File_read_at_all_end, PLAIN, ) \
    CALL(File_read_ordered_end, PLAIN, ) \
    \
    CALL(Type_commit, UNCOUNTED, .type = 1) \
    CALL(Type_free, UNCOUNTED, .type = 1, .frees = 1) \
    CALL(Comm_set_name, UNCOUNTED, .comm = 1)

/* clang-format on */

#define MPI_CALL_ID(name, ...) CALL_##name,
typedef enum {
    MPI_CALL_TABLE(MPI_CALL_ID) MPI_CALL_COUNT
} MpiCallId;
