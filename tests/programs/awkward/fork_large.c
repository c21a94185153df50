/* Forks with so many pages mapped that copying their tables takes longer than a sampling period. */
#include "awkward.h"
#include <sys/mman.h>

DEFINE_BURN(large_child_burn)
DEFINE_ALLOC(large_child_alloc)

int main(void)
{
    /* Pages that are only read all share one frame, so this takes page tables but no memory. */
    const size_t size = (size_t)1 << 30;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise(pages, size, MADV_NOHUGEPAGE);
    pages[0] = 7; /* fork skips the tables of a mapping that was never written */
    for (size_t offset = 4096; offset < size; offset += 4096)
        CHECK(((volatile char *)pages)[offset] == 0);
    for (int i = 0; i < 4; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            large_child_alloc(512);
            large_child_burn(60);
            _exit(pages[0]);
        }
        CHECK(exit_code(pid) == 7);
    }
    puts("ok");
    return 0;
}
