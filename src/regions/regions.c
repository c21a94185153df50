/* Entering and leaving regions. */
#include "regions/regions.h"
#include "regions/options.h"
#include "regions/strand.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)
/* For a word that only this thread writes. */
#if defined(__x86_64__)
#define ADD(word, more) \
    __asm__ volatile("add %1, %0" : "+m"(word) : "r"((__typeof__((word) + 0))(more)))
#else
#define ADD(word, more) STORE(word, LOAD(word) + (more))
#endif

/* In the handle of a scope that has no node of its own. */
#define INNER_ENTRY 1

static inline bool is_scope(const Node *node)
{
    return !(node->frame & NO_SCOPE);
}

/* It lies above the saved frame pointer. */
static inline uintptr_t return_address_of(uintptr_t frame)
{
    return ((const uintptr_t *)frame)[1];
}

static inline void open_node(Strand *strand, Node *node, uintptr_t frame, bool as_scope)
{
    node->frame = as_scope ? frame : node->parent->frame | NO_SCOPE;
    node->return_address = as_scope ? return_address_of(frame) : node->parent->return_address;
    strand->current = node;
    *strand->context = node->context;
    ADD(node->shared->calls, 1);
}

/* Without a branch: which way it goes is the program's choice, and a taken one costs much here. */
static inline void place_in_openmp(Strand *strand, Node *node)
{
    _Atomic uintptr_t *place = strand->openmp_level() ? &strand->latest_in_team : &strand->serial;
    __asm__("" : "+r"(place));
    node->place = place;
    atomic_store_explicit(place, (uintptr_t)node, memory_order_release);
}

static inline void close_node(Strand *strand, Node *node, uint64_t now)
{
    Node *parent = node->parent;

    ADD(node->shared->ticks, (int64_t)now);
    strand->current = parent;
    *strand->context = parent->context;
    atomic_store_explicit(node->place, (uintptr_t)parent, memory_order_release);
}

static void close_carefully(Strand *strand)
{
    Node *node = strand->current;
    uint64_t now = life_ticks(), started = LOAD(node->shared->started);
    node->untimed = 0;
    STORE(node->extra, 0);
    close_node(strand, node, now);
    if (started) {
        STORE(node->shared->started, 0);
        strand_trace(strand, node, started, now);
    }
}

/* Closes the regions inside `outer`, whose ends never came. */
static void abandon_inside(Strand *strand, const Node *outer)
{
    if (strand->current != outer)
        name_warn(strand->current->name,
                  "was left without being ended; it counts until that was noticed");
    while (strand->current != outer)
        close_carefully(strand);
}

void strand_unwind(Strand *strand)
{
    const Node *top = strand->current;
    while (top->shared)
        top = top->parent;
    abandon_inside(strand, top);
}

/* A longjmp, or an exception through C, skips the end of a scope. Its frame is then below ours, or
 * ours. */
static inline bool seems_left(const Node *node, uintptr_t frame)
{
    return node->frame < frame ||
           ((node->frame & ~NO_SCOPE) == frame && node->return_address != return_address_of(frame));
}

/* The frames of a fibre or a signal stack cannot be compared with others. */
static bool is_on_own_stack(Strand *strand, uintptr_t frame)
{
    pthread_attr_t attributes;
    if (!strand->stack_size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *start;
        pthread_attr_getstack(&attributes, &start, &strand->stack_size);
        strand->stack_start = (uintptr_t)start;
        pthread_attr_destroy(&attributes);
    }
    return frame - strand->stack_start < strand->stack_size;
}

static void abandon_dead_scopes(Strand *strand, uintptr_t frame)
{
    const Node *alive = strand->current;
    while (seems_left(alive, frame) && is_on_own_stack(strand, frame) &&
           is_on_own_stack(strand, alive->frame))
        alive = alive->parent;
    abandon_inside(strand, alive);
}

static void log_entry(const Strand *strand, const Name *name, uint32_t depth)
{
    warn("[%d.%u] %*s> %s", getpid(), strand->number, 2 * (int)depth, "", name->text);
}

__attribute__((noinline)) static Node *enter_carefully(Name *name, uintptr_t frame, bool as_scope)
{
    KEEP_ERRNO;
    Strand *strand = strand_get();
    if (!strand)
        return NULL;
    abandon_dead_scopes(strand, frame);
    strand_follow_leader(strand);
    Node *current = strand->current;
    if (option_is_on(ASSAY_VERBOSE))
        log_entry(strand, name, current->depth);

    /* A region that enters itself is one row, and its time counts once. */
    Node *node = current->name == name ? NULL : strand_child(strand, current, name, TIMER_REGION);
    if (!node && !current->shared)
        return NULL;
    if (!node) {
        ADD(current->extra, 1);
        if (current->name == name)
            ADD(current->shared->calls, 1);
        else
            current->untimed++;
        return (Node *)((uintptr_t)current | INNER_ENTRY);
    }
    open_node(strand, node, frame, as_scope);
    if (strand->openmp_level)
        place_in_openmp(strand, node);
    uint64_t now = life_ticks();
    ADD(node->shared->ticks, -(int64_t)now);
    STORE(node->shared->started, life.is_tracing ? now : 0);
    return node;
}

static inline Node *start_clock(Node *node)
{
    uint64_t now = READ_COUNTER();
    ADD(node->shared->ticks, -(int64_t)now);
    return node;
}

static inline Node *enter_node(Strand *strand, Node *node, uintptr_t frame, bool as_scope)
{
    open_node(strand, node, frame, as_scope);
    if (LIKELY(strand->openmp_level))
        place_in_openmp(strand, node);
    return start_clock(node);
}

__attribute__((noinline)) static Node *enter_by_search(Name *name, uintptr_t frame, bool as_scope)
{
    Strand *strand = this_strand;
    Node *current = strand->current,
         *node = seems_left(current, frame) ? NULL : strand_find(strand, current, name);
    return node ? enter_node(strand, node, frame, as_scope)
                : enter_carefully(name, frame, as_scope);
}

__attribute__((always_inline)) static inline Node *enter(Name *name, uintptr_t frame, bool as_scope)
{
    Strand *strand = this_strand;
    Node *current = strand->current;
    if (!LIKELY(LOAD(life.mode) == MODE_PLAIN) ||
        !LIKELY(LOAD(*strand->watched) == strand->expected))
        return enter_carefully(name, frame, as_scope);
    if (!LIKELY(frame + NO_SCOPE < current->frame))
        return enter_by_search(name, frame, as_scope);
    Node *node = strand->slots[first_slot(current, name) & strand->mask];
    if (!LIKELY(node) || !LIKELY(node->parent == current) || !LIKELY(node->key == name))
        return enter_by_search(name, frame, as_scope);
    return enter_node(strand, node, frame, as_scope);
}

static void leave_current(Strand *strand)
{
    Node *node = strand->current;
    if (!LOAD(node->extra)) {
        close_carefully(strand);
        return;
    }
    ADD(node->extra, -1);
    node->untimed -= node->untimed > 0;
}

/* After a jump into its block a handle may be anything, so it is looked for and not followed. */
static void warn_of_stray_end(const Strand *strand, const Node *handle)
{
    const Node *node = strand->newest;
    while (node && node != handle)
        node = node->older;
    if (node)
        name_warn(node->name, "was ended twice");
    else
        name_warn(name_of("ASSAY_SCOPE", strlen("ASSAY_SCOPE")),
                  "ended on a thread on which it had not begun");
}

__attribute__((noinline)) static void leave_carefully(uintptr_t handle)
{
    KEEP_ERRNO;
    Strand *strand = handle ? strand_get() : NULL;
    if (!strand)
        return;
    const Node *wanted = (const Node *)(handle & ~(uintptr_t)INNER_ENTRY);
    Node *node = strand->current;
    while (node->shared && node != wanted)
        node = node->parent;
    if (!node->shared) {
        warn_of_stray_end(strand, wanted);
        return;
    }
    abandon_inside(strand, node);
    if (!(handle & INNER_ENTRY) && LOAD(node->extra))
        abandon_inside(strand, node->parent);
    else if (!(handle & INNER_ENTRY) || LOAD(node->extra))
        leave_current(strand);
}

EXPORTED assay_scope *assay_scope_enter(const void *frame, const char *name)
{
    return (assay_scope *)enter(name_of(name, length_of(name)), (uintptr_t)frame, true);
}

__attribute__((noinline)) static assay_scope *enter_new_site(const void **site, const void *frame,
                                                             const char *text)
{
    __atomic_store_n(site, name_of(text, length_of(text)), __ATOMIC_RELEASE);
    return assay_scope_enter(frame, text);
}

EXPORTED assay_scope *assay_scope_enter_at(const void **site, const void *frame, const char *name)
{
    Name *known = (Name *)__atomic_load_n(site, __ATOMIC_ACQUIRE);
    return LIKELY(known) ? (assay_scope *)enter(known, (uintptr_t)frame, true)
                         : enter_new_site(site, frame, name);
}

EXPORTED void assay_scope_leave(assay_scope *scope)
{
    Strand *strand = this_strand;
    Node *node = (Node *)scope;
    if (LIKELY(LOAD(life.mode) == MODE_PLAIN) && LIKELY(node == strand->current) &&
        LIKELY(!LOAD(node->extra)))
        close_node(strand, node, READ_COUNTER());
    else
        leave_carefully((uintptr_t)scope);
}

void region_begin(const char *name, size_t length)
{
    enter(name_of(name, length), (uintptr_t)__builtin_frame_address(0), false);
}

static bool is_called(const Node *node, const char *name, size_t length)
{
    return node->name->length == length && memcmp(node->name->bytes, name, length) == 0;
}

static void end_by_search(Strand *strand, const char *text, size_t length)
{
    Node *node = strand->current;
    Name *name = text ? name_of(text, length) : NULL;
    if (node->untimed) {
        leave_current(strand);
        return;
    }
    while (node->shared && name && (node->name != name || (is_scope(node) && !LOAD(node->extra))))
        node = node->parent;
    if (node->shared && (!is_scope(node) || LOAD(node->extra))) {
        abandon_inside(strand, node);
        leave_current(strand);
    } else {
        name_warn(name ? name : name_of("NULL", 4),
                  "was ended, but no such region had begun on that thread");
    }
}

void region_end(const char *name, size_t length)
{
    Strand *strand = this_strand;
    Node *node = strand->current;
    if (LIKELY(LOAD(life.mode) == MODE_PLAIN && node->shared && !is_scope(node) &&
               !LOAD(node->extra) && (!name || is_called(node, name, length)))) {
        close_node(strand, node, READ_COUNTER());
        return;
    }
    KEEP_ERRNO;
    if ((strand = strand_get()))
        end_by_search(strand, name, length);
}

EXPORTED void assay_begin(const char *name)
{
    region_begin(name, length_of(name));
}

EXPORTED void assay_end(const char *name)
{
    region_end(name, length_of(name));
}
