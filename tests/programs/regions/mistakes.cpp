/* What programs do to timers, by mistake or not. */
#include "planted.h"
#include <assay.h>
#include <cerrno>
#include <clocale>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <ucontext.h>

static void after()
{
    ASSAY_SCOPE("after");
}

static void missing_end()
{
    for (int i = 0; i < 3; i++) {
        ASSAY_SCOPE("outer");
        assay_begin("forgotten");
    }
    after();
}

static void extra_end()
{
    for (int i = 0; i < 3; i++) {
        ASSAY_SCOPE("outer");
        assay_end("never begun");
        after();
    }
}

static void crossed_ends()
{
    assay_begin("outer");
    assay_begin("crossed");
    assay_end("outer");
    assay_end("crossed");
    after();
}

static jmp_buf landing;

NAMED void jump()
{
    ASSAY_SCOPE("outer");
    ASSAY_SCOPE("jumper");
    longjmp(landing, 1);
}

static void long_jump()
{
    if (!setjmp(landing))
        jump();
    ASSAY_SCOPE("after");
}

NAMED void successor()
{
    ASSAY_SCOPE("after");
}

/* The next function's frame is where the one that jumped had its own. */
static void long_jump_then_call()
{
    if (!setjmp(landing))
        jump();
    successor();
    __asm__ volatile("");
}

NAMED void parse(int depth)
{
    ASSAY_SCOPE("parse");
    if (depth == 3)
        longjmp(landing, 1);
    if (depth > 0 || !setjmp(landing))
        parse(depth + 1);
}

static void long_jump_in_recursion()
{
    parse(0);
    after();
}

/* The inner stack lies above the outer one. */
static void fibre()
{
    static ucontext_t home, low, high;
    auto prepare = [](ucontext_t *context, char *stack, ucontext_t *next, void (*body)()) {
        getcontext(context);
        context->uc_stack = {stack, 0, MIB};
        context->uc_link = next;
        makecontext(context, body, 0);
    };
    char *stacks = touched(2 * MIB);
    prepare(&high, stacks + MIB, &low, after);
    prepare(&low, stacks, &home, [] {
        ASSAY_SCOPE("outer");
        swapcontext(&low, &high);
    });
    swapcontext(&home, &low);
}

static void two_leaders()
{
    ASSAY_SCOPE("main");
    std::thread([] {
        ASSAY_SCOPE("other");
#pragma omp parallel num_threads(2)
        after();
    }).join();
}

static void partly_traced()
{
    assay_set(ASSAY_TRACE, 1);
    assay_begin("outer");
    assay_set(ASSAY_TRACE, 0);
    after();
    assay_end("outer");
    ASSAY_SCOPE("outer");
}

static void exception()
{
    try {
        ASSAY_SCOPE("outer");
        ASSAY_SCOPE("thrower");
        throw 1;
    } catch (int) {
        after();
    }
}

static void exit_inside()
{
    ASSAY_SCOPE("outer");
    assay_begin("leaver");
    usleep(50000);
    exit(0);
}

static void killed_inside()
{
    ASSAY_SCOPE("outer");
    after();
    assay_mark("before the end");
    ASSAY_SCOPE("doomed");
    usleep(200000);
    raise(SIGKILL);
}

static void forks()
{
    after();
    assay_timer *timer = assay_timer_get("free");
    ASSAY_SCOPE("outer");
    for (pid_t (*way)() : {fork, _Fork}) {
        if (way() == 0) {
            ASSAY_SCOPE("child");
            assay_timer_start(timer);
            assay_timer_stop(timer);
            exit(0);
        }
    }
    if (fork() == 0)
        exit(0);
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

static void thread_ends_inside()
{
    std::thread([] { assay_begin("leaver"); }).join();
    for (int i = 0; i < 1500; i++)
        std::thread(after).join();
}

static void descend(int depth)
{
    ASSAY_SCOPE("descend");
    if (depth)
        descend(depth - 1);
    else
        usleep(50000);
}

static void alternate(int depth)
{
    ASSAY_SCOPE(depth % 2 ? "odd" : "even");
    if (depth)
        alternate(depth - 1);
}

static void recursion()
{
    descend(999);
    alternate(1000);
    after();
}

static void free_timers()
{
    ASSAY_SCOPE("outer");
    assay_timer *first = assay_timer_get("first"), *second = assay_timer_get("second");
    CHECK(first == assay_timer_get("first"));
    assay_timer_start(first);
    usleep(50000);
    assay_timer_start(second);
    after();
    assay_timer_stop(first);
    std::thread([second] { usleep(20000), assay_timer_stop(second); }).join();
    uint64_t since = assay_moment();
    assay_span("span", since);

    errno = EDOM;
    assay_table *table = assay_table_now();
    const assay_row *row = assay_table_find(table, "outer/first");
    CHECK(assay_row_figure(row, ASSAY_SECONDS) >= 0.05 &&
          assay_row_figure(row, ASSAY_IS_FREE) == 1);
    CHECK(assay_row_figure(assay_table_find(table, "outer"), ASSAY_IS_OPEN) == 1);
    CHECK(!assay_table_find(table, "first") && !assay_table_row(table, 5));
    CHECK(assay_table_row(table, 2) == row || assay_table_row(table, 3) == row);
    assay_table_free(table);
    CHECK(errno == EDOM && assay_write("/no/such/folder") == -1 && errno == ENOENT);
}

static void odd_names()
{
    CHECK(setlocale(LC_ALL, "") && *localeconv()->decimal_point == ',');
    for (const char *name : {"say \"hi\" \\", "two words #1", "Größe 波", "a\n\x1b[2J\xff", ""}) {
        ASSAY_SCOPE(std::string(name));
        assay_mark(name);
    }
}

static void marks()
{
    for (int i = 0; i < 100; i++) {
        touched(MIB);
        ASSAY_MARK(); /* line: mark */
    }
    munmap(touched(50 * MIB), 50 * MIB);
    assay_mark("end");
}

DEFINE_SPIN(inside_part)
DEFINE_SPIN(outside_part)

static void *volatile kept;

static void attributed()
{
    outside_part(0.1);
    kept = malloc(MIB);
    ASSAY_SCOPE("outer");
    ASSAY_SCOPE("inner");
    kept = malloc(3 * MIB);
#pragma omp parallel num_threads(2)
    inside_part(0.1);
}

static void many()
{
    ASSAY_SCOPE("outer");
    for (int i = 0; i < 1000; i++)
        after();
}

static void switched_off()
{
    assay_set(ASSAY_TABLE, 0);
    assay_set(ASSAY_FILE, 0);
    after();
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"missing_end", missing_end},
        {"extra_end", extra_end},
        {"crossed_ends", crossed_ends},
        {"longjmp", long_jump},
        {"longjmp_then_call", long_jump_then_call},
        {"longjmp_in_recursion", long_jump_in_recursion},
        {"fibre", fibre},
        {"two_leaders", two_leaders},
        {"partly_traced", partly_traced},
        {"exception", exception},
        {"exit", exit_inside},
        {"killed", killed_inside},
        {"forks", forks},
        {"threads", thread_ends_inside},
        {"recursion", recursion},
        {"free_timers", free_timers},
        {"odd_names", odd_names},
        {"marks", marks},
        {"attributed", attributed},
        {"many", many},
        {"switched_off", switched_off},
    };
    RUN_SCENE(argc, argv, scenes);
    return 0;
}
