#include "recording/framing.h"
#include "recording/reader.h"
#include "recording/writer.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define RECORDS 5
#define ALL_RECORDS ((1u << RECORDS) - 1)

/* A file of RECORDS records of equal size, each with its number. */
typedef struct {
    int fd;
    char *path;
    Writer *writer;
    off_t size, record_size;
} File;

static void add_record(File *file, guint number)
{
    Assay__End end = ASSAY__END__INIT;
    PB_SET(&end, time_ns, number);
    WRITER_ADD(file->writer, END, end, &end);
}

static void set_up(File *file, G_GNUC_UNUSED gconstpointer data)
{
    file->fd = memfd_create("recording", 0);
    file->path = g_strdup_printf("/proc/self/fd/%d", file->fd);
    file->writer = writer_new(file->fd);
    for (guint i = 0; i < RECORDS; i++)
        add_record(file, i);
    g_assert_cmpint(writer_flush(file->writer), ==, 0);
    file->size = lseek(file->fd, 0, SEEK_CUR);
    file->record_size = (file->size - sizeof(FileHeader)) / RECORDS;
}

static void tear_down(File *file, G_GNUC_UNUSED gconstpointer data)
{
    writer_free(file->writer);
    g_free(file->path);
}

/* One bit for each record's number. */
static guint read_all(const File *file, Damage *damage)
{
    g_autoptr(Reader) reader = reader_open(file->path, NULL);
    g_assert_nonnull(reader);
    guint seen = 0;
    for (const Assay__Record *record; (record = reader_next(reader));)
        seen |= 1u << record->end->time_ns;
    *damage = reader_damage(reader);
    return seen;
}

static void test_round_trip(File *file, G_GNUC_UNUSED gconstpointer data)
{
    Damage damage;
    g_assert_true(reader_recognises(file->path));
    g_assert_false(reader_recognises("/proc/self/exe"));
    g_assert_cmpuint(read_all(file, &damage), ==, ALL_RECORDS);
    g_assert_false(damage.torn_tail || damage.skipped_bytes);
}

static void test_cut(File *file, G_GNUC_UNUSED gconstpointer data)
{
    for (off_t size = file->size; size >= 0; size--) {
        g_assert_cmpint(ftruncate(file->fd, size), ==, 0);
        off_t past_header = size - (off_t)sizeof(FileHeader);
        Damage damage;
        g_assert_cmpuint(read_all(file, &damage), ==,
                         (1u << MAX(past_header, 0) / file->record_size) - 1);
        g_assert_cmpint(damage.torn_tail, ==, past_header < 0 || past_header % file->record_size);
    }
}

static void flip(const File *file, off_t at)
{
    guint8 byte;
    g_assert_cmpint(pread(file->fd, &byte, 1, at), ==, 1);
    byte ^= 0xff;
    g_assert_cmpint(pwrite(file->fd, &byte, 1, at), ==, 1);
}

static void test_flip(File *file, G_GNUC_UNUSED gconstpointer data)
{
    for (off_t at = 0; at < file->size; at++) {
        off_t past_header = at - (off_t)sizeof(FileHeader);
        guint hit = past_header < 0 ? 0 : 1u << past_header / file->record_size;
        Damage damage;
        flip(file, at);
        g_assert_cmpuint(read_all(file, &damage), ==, ALL_RECORDS & ~hit);
        g_assert_cmpuint(damage.skipped_bytes, >, 0);
        flip(file, at);
    }
}

static void test_later_version(File *file, G_GNUC_UNUSED gconstpointer data)
{
    FileHeader header = {RECORDING_MAGIC, RECORDING_VERSION + 1, 0};
    header.checksum = checksum_of(&header, offsetof(FileHeader, checksum));
    g_assert_cmpint(pwrite(file->fd, &header, sizeof header, 0), ==, sizeof header);
    g_autoptr(GError) error = NULL;
    g_assert_null(reader_open(file->path, &error));
    g_assert_nonnull(strstr(error->message, "newer Assay"));
}

static void test_disk_full_for_a_while(File *file, G_GNUC_UNUSED gconstpointer data)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){file->size + 3, usual.rlim_max});
    add_record(file, RECORDS);
    int problem = writer_flush(file->writer);
    setrlimit(RLIMIT_FSIZE, &usual);
    g_assert_cmpint(problem, ==, EFBIG);

    Damage damage;
    g_assert_cmpint(writer_flush(file->writer), ==, 0);
    g_assert_cmpuint(read_all(file, &damage), ==, ALL_RECORDS | 1u << RECORDS);
    g_assert_false(damage.torn_tail || damage.skipped_bytes);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/recording/round-trip", File, NULL, set_up, test_round_trip, tear_down);
    g_test_add("/recording/cut", File, NULL, set_up, test_cut, tear_down);
    g_test_add("/recording/flip", File, NULL, set_up, test_flip, tear_down);
    g_test_add("/recording/later-version", File, NULL, set_up, test_later_version, tear_down);
    g_test_add("/recording/disk-full", File, NULL, set_up, test_disk_full_for_a_while, tear_down);
    return g_test_run();
}
