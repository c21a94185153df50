/* deny CALL COMMAND...: runs a command in which one system call fails, as in a container. */
#include "../awkward/awkward.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static const struct {
    const char *name;
    unsigned number;
} calls[] = {{"perf_event_open", SYS_perf_event_open},
             {"process_vm_readv", SYS_process_vm_readv},
             {"memfd_create", SYS_memfd_create},
             {"timer_create", SYS_timer_create},
             {"pidfd_open", 434},
             {"kcmp", SYS_kcmp},
             {"ptrace", SYS_ptrace},
             {"seccomp", SYS_seccomp},
             {"prctl", SYS_prctl}};

int main(int argc, char **argv)
{
    size_t call = 0;
    CHECK(argc > 2);
    while (strcmp(argv[1], calls[call].name) != 0)
        CHECK(++call < sizeof calls / sizeof *calls);
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[call].number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    execvp(argv[2], argv + 2);
    return 127;
}
