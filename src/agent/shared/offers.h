/*
 * A program may delete a binary as soon as it is loaded, and then only root could open it. So the
 * agent offers the collector descriptors of the binaries that are likely to change. They come on a
 * connection of their own, with a Greeting whose error is GREETING_OFFER.
 */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define GREETING_OFFER (-1)
#define MOST_OFFERED 16

#define RECENT_SECONDS (24 * 60 * 60)

/* Whether only a package manager writes there. */
static inline bool offers_skip_path(const char *path)
{
    static const char *const starts[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/",
                                         "/lib/",    "/lib64/",   "/bin/",
                                         "/sbin/",   "/cvmfs/",   "/nix/store/"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

/* What a site has installed is neither the user's nor new. */
static inline bool offers_want_file(const struct stat *status, uid_t user, time_t now)
{
    return S_ISREG(status->st_mode) &&
           (status->st_uid == user || status->st_mtime > now - RECENT_SECONDS);
}
