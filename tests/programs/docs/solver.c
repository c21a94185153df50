/* The program that the docs speak of. Its input file has a word for the trouble that it gets into,
 * and the milliseconds of CPU time that it works for. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum {
    CELLS = 1000,
    PARTICLES = 200,
    SNAPSHOT_BYTES = 4 << 20,
    MOST_SNAPSHOTS = 40
};

static void *volatile particles[PARTICLES], *volatile snapshots[MOST_SNAPSHOTS];
static double *volatile mesh, *volatile boundary;

APART static void build_mesh(void)
{
    mesh = calloc(CELLS, sizeof *mesh);
}

APART static void event(void)
{
    for (int i = 0; i < PARTICLES; i++)
        particles[i] = malloc(200 + 2 * i);
    for (int i = 0; i < PARTICLES; i++)
        free(particles[i]);
}

APART static void solve(double *cells)
{
    for (int i = 1; i < CELLS; i++)
        cells[i] = (cells[i - 1] + cells[i] + 1) / 3;
}

APART static void step(void)
{
    solve(mesh);
    event();
    mesh[0] += 1;
}

APART static void save_snapshots(void)
{
    for (int i = 0; i < MOST_SNAPSHOTS; i++) {
        snapshots[i] = memset(malloc(SNAPSHOT_BYTES), 1, SNAPSHOT_BYTES);
        usleep(20000);
    }
}

APART static void store(double *cells, int index)
{
    cells[index] = 1;
}

APART static void await_halo(void)
{
    /* Lets any process of the user's attach, whatever Yama's rule is. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("waiting");
    fflush(stdout);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    char trouble[16];
    int milliseconds;
    FILE *input = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!input || fscanf(input, "%15s %d", trouble, &milliseconds) != 2) {
        fputs("usage: solver INPUT\n", stderr);
        return 2;
    }
    fclose(input);

    build_mesh();
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 20; i++)
            step();

    if (strcmp(trouble, "leak") == 0)
        build_mesh();
    if (strcmp(trouble, "crash") == 0)
        store(boundary, argc);
    if (strcmp(trouble, "grow") == 0)
        save_snapshots();
    if (strcmp(trouble, "grow") == 0 || strcmp(trouble, "hang") == 0)
        await_halo();
    free(mesh);
    return 0;
}
