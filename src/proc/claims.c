#include "proc/claims.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address_of(const char *job, RamFileId id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
               "assay-claim/%" G_GINT64_MODIFIER "x/%" G_GINT64_MODIFIER "x/%x/%s", id.device,
               id.inode, getuid(), job);
    return address;
}

int claim_take(const char *job, RamFileId id)
{
    struct sockaddr_un address = address_of(job, id);
    int claim = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (claim < 0 || bind(claim, (struct sockaddr *)&address, sizeof address) == 0)
        return claim;
    close(claim);
    return -1;
}

gboolean claim_is_taken(const char *job, RamFileId id)
{
    struct sockaddr_un address = address_of(job, id);
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return FALSE;
    gboolean is_taken = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return is_taken;
}
