/* Heat spreading through a plate, with three habits for a profile to find:
 *
 *   diffuse_down     does the same sums as diffuse_across, but walks memory against the cache
 *   diffuse          allocates a new grid for every step, where two would do for the whole run
 *   save_snapshot    keeps every copy that it makes, and so sets the peak of memory
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 1024,
    STEPS = 120,
    STEPS_PER_SNAPSHOT = 10
};

struct plate {
    double heat[SIDE][SIDE];
};

static struct plate *checked(struct plate *plate)
{
    if (!plate) {
        perror("heat");
        exit(1);
    }
    return plate;
}

static void diffuse_across(struct plate *to, const struct plate *from)
{
    for (int row = 0; row < SIDE; row++)
        for (int column = 1; column < SIDE - 1; column++)
            to->heat[row][column] +=
                (from->heat[row][column - 1] + from->heat[row][column + 1]) / 4;
}

static void diffuse_down(struct plate *to, const struct plate *from)
{
    for (int column = 0; column < SIDE; column++)
        for (int row = 1; row < SIDE - 1; row++)
            to->heat[row][column] +=
                (from->heat[row - 1][column] + from->heat[row + 1][column]) / 4;
}

static struct plate *diffuse(struct plate *old)
{
    struct plate *next = checked(calloc(1, sizeof *next));
    diffuse_across(next, old);
    diffuse_down(next, old);
    free(old);
    return next;
}

static struct plate *save_snapshot(const struct plate *plate)
{
    return memcpy(checked(malloc(sizeof *plate)), plate, sizeof *plate);
}

int main(void)
{
    struct plate *snapshots[STEPS / STEPS_PER_SNAPSHOT];
    struct plate *plate = checked(calloc(1, sizeof *plate));
    int saved = 0;

    plate->heat[SIDE / 2][SIDE / 2] = 1000;
    for (int step = 1; step <= STEPS; step++) {
        plate = diffuse(plate);
        if (step % STEPS_PER_SNAPSHOT == 0)
            snapshots[saved++] = save_snapshot(plate);
    }
    printf("The centre cooled from 1000 to %.1f degrees.\n",
           snapshots[saved - 1]->heat[SIDE / 2][SIDE / 2]);
    while (saved)
        free(snapshots[--saved]);
    free(plate);
    return 0;
}
