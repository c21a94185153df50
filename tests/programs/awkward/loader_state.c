/* Checks that dlerror reports its own failures only, and that nobody stands in for mmap. */
#include "awkward.h"
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

DEFINE_BURN(loader_state_burn)
DEFINE_ALLOC(loader_state_alloc)

static void *idle(void *unused)
{
    return unused;
}

int main(void)
{
    CHECK(dlerror() == NULL);
    CHECK(dlopen("no-such-library.so", RTLD_NOW) == NULL);
    /* A hook that looked up its real function on first use would clear the message. */
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(signal(SIGUSR1, SIG_IGN) != SIG_ERR && aligned_alloc(64, 64));
    loader_state_alloc(2048);
    unsigned sum = loader_state_burn(200);
    const char *message = dlerror();
    CHECK(message && strstr(message, "no-such-library.so") && dlerror() == NULL);

    /* Interconnect libraries patch these, and must find the real ones. */
    const char *names[] = {"mmap", "munmap", "mremap", "sbrk"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        Dl_info owner;
        CHECK(dladdr(dlsym(RTLD_DEFAULT, names[i]), &owner));
        printf("%s: %s\n", names[i], owner.dli_fname);
    }
    printf("ok %08x\n", sum);
    return 0;
}
