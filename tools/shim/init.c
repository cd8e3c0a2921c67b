/* The first process of a container. The kernel kills all others when this one ends, and gives it no
 * signal that it has not asked for, so the job's own program cannot be the first. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/status.h"
#include "tools/shim/commands.h"

enum {
    GRACE_SECONDS = 3 /* as the supervisor gives */
};

static _Noreturn void start(char *orders, size_t size)
{
    char **words = rw_allocate(size + 1, sizeof *words);
    size_t count = 0;
    for (char *word = orders; word < orders + size; word += strlen(word) + 1)
        words[count++] = word;
    char **argv = words + 2 + strtoul(words[1], NULL, 10);
    clearenv();
    for (char **variable = words + 2; variable < argv; variable++)
        putenv(*variable);
    setpgid(0, 0);
    if (chdir(words[0]) < 0)
        rw_die("enter", words[0]);
    execv(argv[0], argv);
    rw_die("execute", argv[0]);
}

/* Returns whether any process is left. */
static bool reap(pid_t first, int *result)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == first && *result < 0)
            *result = rw_shell_status(status);
    return pid == 0;
}

static int wait_for_all(pid_t first, const sigset_t *signals)
{
    int result = -1;
    bool ending = false;
    while (reap(first, &result)) {
        if (result >= 0 && !ending) {
            ending = true;
            kill(-1, SIGTERM);
            kill(-1, SIGCONT);
            alarm(GRACE_SECONDS);
        }
        siginfo_t signal;
        sigwaitinfo(signals, &signal);
        if (signal.si_signo == SIGALRM && result >= 0)
            break;
        /* From outside, that is the supervisor, which tells each process itself. */
        ending |= signal.si_signo == SIGTERM && signal.si_pid == 0;
    }
    return result;
}

int rw_shim_init(const char *folder __attribute__((unused)), char **words)
{
    if (getpid() != 1) { /* anywhere else, it would end all of its user's processes */
        fputs("rankwise-shim: init is for the first process of a container\n", stderr);
        return 2;
    }
    size_t size;
    char *orders = rw_slurp(words[0], &size);
    unlink(words[0]);

    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGALRM);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t first = fork();
    if (first < 0)
        rw_die("start", "the job");
    if (first > 0)
        return wait_for_all(first, &signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    start(orders, size);
}
