/* Its threads end by pthread_exit or by being cancelled; or the main thread ends first. */
#include "awkward.h"
#include <pthread.h>
#include <semaphore.h>

DEFINE_BURN(ending_burn)
DEFINE_ALLOC(ending_alloc)
enum {
    THREADS = 16
};
static int cleanups, finished;
static sem_t ready;

static void count_cleanup(void *count)
{
    ++*(int *)count;
}

NAMED static void work(void)
{
    ending_alloc(2048 / THREADS);
    ending_burn(200.0 / THREADS);
    finished++;
}

static void *end_early(void *argv)
{
    pthread_cleanup_push(count_cleanup, &cleanups);
    /* A pending request must wait for a cancellation point, and malloc is none. */
    if (mode_is(argv, "cancel"))
        CHECK(pthread_cancel(pthread_self()) == 0);
    work();
    pthread_testcancel();
    if (mode_is(argv, "exit"))
        pthread_exit(argv);
    CHECK(sem_post(&ready) == 0 && pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL) == 0);
    for (;;)
        __asm__ volatile("");
    pthread_cleanup_pop(0);
    return NULL;
}

static void *outlive(void *main_thread)
{
    CHECK(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        work();
    puts("ok"); /* is flushed only if the last thread's end leads to exit() */
    return NULL;
}

int main(int argc, char **argv)
{
    static pthread_t self, thread;
    CHECK(argc == 2 && sem_init(&ready, 0, 0) == 0);
    if (mode_is(argv, "main-exits")) {
        self = pthread_self();
        CHECK(pthread_create(&thread, NULL, outlive, &self) == 0);
        pthread_exit(NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result;
        CHECK(pthread_create(&thread, NULL, end_early, argv) == 0);
        if (mode_is(argv, "cancel-async"))
            CHECK(sem_wait(&ready) == 0 && pthread_cancel(thread) == 0);
        CHECK(pthread_join(thread, &result) == 0);
        CHECK(result == (mode_is(argv, "exit") ? argv : PTHREAD_CANCELED));
    }
    CHECK(cleanups == THREADS && finished == THREADS);
    puts("ok");
    return 0;
}
