#include "cli/apart.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/recording.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not 1, with which libdw exits when it is out of memory. */
#define STATUS_FALSE 2

gboolean report_apart(gboolean (*work)(gconstpointer data), gconstpointer data, const char *input)
{
    /* Once is enough; and GLib's thread pools, which the work uses, hang in a later fork. */
    static gboolean is_apart;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = is_apart ? -1 : fork();
    if (child < 0)
        return work(data);
    if (child == 0) {
        is_apart = TRUE;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(work(data) ? 0 : STATUS_FALSE);
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (status && status != W_EXITCODE(STATUS_FALSE, 0) && status != W_EXITCODE(0, SIGINT)) {
        g_autofree char *how = describe_wait_status(status), *word = text_shell_word(input);
        complain("the report %s, perhaps for lack of memory (see ulimit -v); the recording is "
                 "kept: assay report %s",
                 how, word);
    }
    return status == 0;
}
