/* Uses what glibc keeps for itself. With an argument, it also leaves something of its own. */
#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void *volatile sink;
void *volatile kept;

static void *nothing(void *argument)
{
    return argument;
}

static __attribute__((noinline)) void *lose(void *argument)
{
    sink = strdup("lost");          /* line: strdup */
    sink = strdup("lost as well");  /* line: twin */
    kept = fopen("/dev/null", "r"); /* line: fopen */
    sink = NULL;
    return argument;
}

static void run_thread(void *(*body)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    (void)argv;
    setlocale(LC_ALL, "");
    setenv("GREETING", "hello", 1);
    time_t now = time(NULL);
    sink = localtime(&now);
    sink = getpwuid(getuid());
    sink = dlopen("libm.so.6", RTLD_NOW);
    sink = dlopen("libabsent.so", RTLD_NOW);
    run_thread(argc > 1 ? lose : nothing);
    puts("hello");
    return 0;
}
