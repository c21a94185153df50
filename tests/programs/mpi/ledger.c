/* Usage: ledger PART... Runs those parts, each of which is the file of its name. */
#include "ledger.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    const char *file, *call;
    int line, peer;
    long bytes, calls, messages;
} Entry;

int me, ranks, next, previous, turned_me;
MPI_Comm turned;
double out[1 << 14], in[1 << 14];

static Entry entries[2000], latest;
static int entry_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void add(Entry new)
{
    Entry *entry = entries, *end = entries + entry_count;
    while (entry < end &&
           !(entry->call == new.call && entry->file == new.file && entry->line == new.line &&
             entry->peer == new.peer && entry->bytes == new.bytes))
        entry++;
    if (entry == end) {
        CHECK(++entry_count < 2000);
        *entry = new;
    } else {
        entry->calls += new.calls;
        entry->messages += new.messages;
    }
}

void plant(const char *file, int line, const char *call, int peer, long bytes, int hands_over)
{
    pthread_mutex_lock(&lock);
    add(latest = (Entry){file, call, line, peer, bytes, 1, hands_over && bytes != NOTHING});
    pthread_mutex_unlock(&lock);
}

void plant_message(int peer, long bytes)
{
    add((Entry){latest.file, latest.call, latest.line, peer, bytes, 0, 1});
}

void close_ledger(void)
{
    char name[32];
    snprintf(name, sizeof name, "ledger.%d", me);
    FILE *file = fopen(name, "w");
    CHECK(file);
    for (const Entry *entry = entries; entry < entries + entry_count; entry++)
        fprintf(file, "%s %d %.*s %d %ld %ld %ld\n", strrchr(entry->file, '/') + 1, entry->line,
                (int)strcspn(entry->call, "("), entry->call, entry->peer, entry->bytes,
                entry->calls, entry->messages);
    fclose(file);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {
        {"point_to_point", point_to_point},
        {"collectives", collectives},
        {"one_sided", one_sided},
        {"files", files},
        {"version_4", version_4},
        {"errors", errors},
        {"statuses", statuses},
        {"threads", threads},
        {"outliving", outliving},
        {"crowds", crowds},
        {"switching", switching},
        {"timed", timed},
        {"killed", killed},
    };
    if (argc > 1 && strcmp(argv[1], "threads") == 0) {
        int level;
        PLAIN(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level));
        CHECK(level == MPI_THREAD_MULTIPLE);
    } else {
        PLAIN(MPI_Init(&argc, &argv));
    }
    MPI_Comm_rank(WORLD, &me);
    MPI_Comm_size(WORLD, &ranks);
    next = (me + 1) % ranks;
    turned_me = previous = (me + ranks - 1) % ranks;
    MPI_Comm_split(WORLD, 0, turned_me, &turned);
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < sizeof parts / sizeof *parts; j++)
            if (strcmp(argv[i], parts[j].name) == 0)
                parts[j].run();
    PLAIN(MPI_Finalize());
    close_ledger();
}
