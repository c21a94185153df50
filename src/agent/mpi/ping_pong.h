/*
 * What lies between a receive's return and the next send's start delays the partner too. So
 * MPI_Recv and MPI_Send have short cuts for the usual case, which leave what messages.c would have.
 */
#pragma once

#include "agent/mpi/counting.h"
#include "agent/mpi/needs.h"

/* Does what message_before would, if the peer and the size are known without asking. */
INLINED bool send_before_quickly(Call *call, const Word *words)
{
    static const CallType send = {SEND_ARGUMENTS, .comm = 6};
    Communicator *comm =
        communicators_find(OBJECT_COMMUNICATOR, words[send.comm - 1] & abi.handle_mask);
    int count = (int)words[send.count - 1], tag = (int)words[send.tag - 1];
    int32_t peer = communicators_peer(comm, (int)words[send.peer - 1]);
    uint64_t size = library_type_size(words[send.type - 1] & abi.handle_mask, false);
    if (peer == NO_PEER || size == NO_SIZE || count < 0 || tag < 0)
        return false;
    uint64_t id = atomic_load_explicit(&comm->shared.id, memory_order_relaxed);
    if (!id)
        return false;
    CallLabels labels = {peer, count * size};
    call->comm = comm;
    call->labels = labels;
    call->first_tally = counting_tally(call, labels);
    SharedCaller *shared = call->caller->shared;
    uint32_t version = needs_begin(shared, call->first_tally);
    shared->needs.operation_count = 1;
    shared->needs.operations[0] =
        (SharedOperation){id, labels.size, 0, peer, tag, CALL_Send, OPERATION_SEND};
    needs_end(shared, version);
    return true;
}

/* The rest of that, once the message has left. */
INLINED void send_catch_up(Call *call)
{
    exchange_begin(call->exchanges, OPERATION_SEND, CALL_Send, call->comm);
    call->exchanges->operation = call->caller->shared->needs.operations[0];
    call->operation_count = 1;
}

/* A receive mostly gets as many bytes as the thread's last one. */
typedef struct {
    Ref tally; /* 0: there is no guess */
    uint64_t bytes, until;
} ReceiveGuess;

INLINED ReceiveGuess receive_guess(const Call *call)
{
    const Exchange *receive = call->exchanges;
    uint64_t bytes = call->caller->last_received;
    if (!receive->channel)
        return (ReceiveGuess){0};
    uint64_t win = parts_earliest_win(receive),
             settled = receive->previous + mpi->longest_unsettled;
    return (ReceiveGuess){counting_tally(call, (CallLabels){receive->operation.peer, bytes}), bytes,
                          win < settled ? win : settled};
}

/* Does what message_after would, if the guess was right and the part is not kept. */
INLINED bool receive_after_quickly(const Call *call, ReceiveGuess guess, uint64_t left)
{
    const Exchange *receive = call->exchanges;
    if (!guess.tally || left >= guess.until ||
        library_received_bytes(call_pointer(call, call->type->status)) != guess.bytes)
        return false;
    counting_add(call->caller, guess.tally, MPI_TICKS, left - call->entered);
    receive->channel->last =
        call->caller->completed[(uint32_t)receive->operation.peer % PEER_SLOTS] = left;
    return true;
}
