#include "collect/schedule.h"
#include "collect/segment/drain.h"
#include "collect/tree/tree.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEGMENT_SIZE (256 << 10)

static const AgentSettings settings = {.cpu_period_ns = MILLISECOND,
                                       .heap_mode = HEAP_MODE_SAMPLED};

static void test_stat_with_an_odd_name(void)
{
    ProcStat stat;
    g_assert_true(
        proc_parse_stat("7 (a) R 1 (\n) S 5 7 7 0 -1 64 1 2 3 4 100 200 300 400 20 0 3 0 999 1 1 "
                        "18446744073709551615 4096 8192 140737488347136 0 0",
                        &stat));
    g_assert_cmpstr(stat.name, ==, "a) R 1 (\n");
    g_assert_cmpint(stat.state, ==, 'S');
    g_assert_cmpint(stat.parent, ==, 5);
    g_assert_true(stat.never_execed);
    g_assert_cmpuint(stat.children_system_ns, ==, 4 * SECOND);
    g_assert_cmpuint(stat.threads, ==, 3);
    g_assert_cmpuint(stat.start_stack, ==, 140737488347136);
    g_assert_false(proc_parse_stat("7 (a) S 5 7", &stat));
    g_assert_false(proc_parse_stat("7 (a)", &stat));
}

/* At risk is one second or a thousandth of the run. */
static void test_flushes_of_a_day(void)
{
    Schedule schedule = schedule_start(0, 0);
    guint flushes = 0;
    for (guint64 last = 0; last < 86400 * SECOND; flushes++) {
        g_assert_cmpuint(schedule.flush_ns - last, <=, MAX(SECOND, last / 1000));
        schedule_flushed(&schedule, last = schedule.flush_ns);
    }
    g_assert_cmpuint(flushes, <, 6000);
}

static void test_new_peak_is_flushed_at_once(void)
{
    Schedule schedule = schedule_start(0, 60 * SECOND);
    const struct {
        guint64 memory;
        gboolean is_stored;
    } steps[] = {{1000, TRUE}, {1040, FALSE}, {500, FALSE}, {1060, TRUE}, {1100, FALSE}};
    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        guint64 now = SECOND + i * MILLISECOND;
        schedule_looked(&schedule, now, steps[i].memory, 0);
        g_assert_cmpint(schedule_wants_reading(&schedule, now), ==, steps[i].is_stored);
        schedule_stored(&schedule, now);
        g_assert_cmpint(schedule.flush_ns <= now, ==, steps[i].is_stored || !i);
        schedule_flushed(&schedule, now);
    }
}

static SegmentView *view_of(const void *bytes)
{
    int fd = memfd_create("segment", 0);
    g_assert_cmpint(write(fd, bytes, SEGMENT_SIZE), ==, SEGMENT_SIZE);
    SegmentView *view = segment_view_new(fd);
    close(fd);
    return view;
}

/* Every word is a small number or a Ref to somewhere nearby, so that lists and trees loop. */
static void test_scribbled_segment(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree guint32 *words = g_malloc(SEGMENT_SIZE);
    const Ref first = sizeof(SegmentHeader) / REF_UNIT;
    for (int round = 0; round < 100; round++) {
        for (gsize i = 0; i < SEGMENT_SIZE / sizeof *words; i++)
            words[i] = g_rand_int_range(random, 0, 4)
                           ? first + g_rand_int_range(random, 0, 8 << round % 8)
                           : g_rand_int(random) >> (round % 2 ? 30 : 0);
        Journal *journal = journal_new(open("/dev/null", O_WRONLY), 0);
        TreeImage *image = image_new_with_agent(journal, &settings, 1, view_of(words));
        image_drain(image, getpid());
        image_finish(image, SECOND, FALSE);
        journal_end_flush(journal, SECOND);
        g_assert_cmpint(writer_flush(journal_writer(journal)), ==, 0);
        journal_free(journal);
    }
}

static void register_fork(ProcessTree *tree, pid_t pid, guint64 start_ns)
{
    g_autofree char *bytes = g_malloc0(SEGMENT_SIZE);
    memcpy(bytes,
           &(SegmentHeader){.start_ns = start_ns, .pid = pid, .parent_pid = 100, .forked = TRUE},
           sizeof(SegmentHeader));
    tree_agent_registered(tree, pid, view_of(bytes));
}

static void test_reused_pid_is_a_new_process(void)
{
    Journal *journal = journal_new(open("/dev/null", O_WRONLY), 0);
    ProcessTree *tree =
        tree_new(journal, &settings, NULL, 100, (char *[]){"program", NULL}, AGENT_KEPT, 1, NULL);
    register_fork(tree, 101, SECOND);
    register_fork(tree, 101, 2 * SECOND);
    g_assert_cmpuint(tree->watcher.processes->len, ==, 3);
    const TreeProcess *earlier = tree->watcher.processes->pdata[1],
                      *later = tree->watcher.processes->pdata[2];
    g_assert_cmpuint(earlier->end_ns, ==, 2 * SECOND);
    g_assert_cmpuint(later->end_ns, ==, 0);
    g_assert_cmpuint(later->parent_id, ==, 1);
    tree_leave(tree, 3 * SECOND);
    tree_free(tree);
    journal_free(journal);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/watching/stat", test_stat_with_an_odd_name);
    g_test_add_func("/watching/flushes", test_flushes_of_a_day);
    g_test_add_func("/watching/peak", test_new_peak_is_flushed_at_once);
    g_test_add_func("/watching/scribbled", test_scribbled_segment);
    g_test_add_func("/watching/reused-pid", test_reused_pid_is_a_new_process);
    return g_test_run();
}
