/* Holds the launcher back until every worker is ready. One ssh to each shows all that mpirun will
 * need: that the name resolves, that sshd answers, and that the cpuset is in place. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/shim/commands.h"

enum {
    MOST_AT_ONCE = 16,
    LONGEST_TRY_SECONDS = 15,
    SSH_FAILED = 255,
};

/* ssh keeps the first value that it is given for an option, so these go before the user's. The key
 * exchange is the cheapest that every version has: no secret is sent. */
#define OPTIONS                                                                                    \
    "-n -o BatchMode=yes -o ConnectionAttempts=1 -o ConnectTimeout=5 -o LogLevel=ERROR "           \
    "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "                                 \
    "-o KexAlgorithms=ecdh-sha2-nistp256"

typedef struct {
    const char *folder;
    const char *ssh_options;
    RwPatience patience;
} Gate;

/* Those that mpirun is going to use. */
static const char *find_ssh_options(char **command)
{
    for (char **word = command; word[0] != NULL && word[1] != NULL; word++)
        if (strcmp(*word, "plm_rsh_args") == 0 || strcmp(*word, "plm_ssh_args") == 0)
            return word[1];
    return getenv("OMPI_MCA_plm_rsh_args") ?: getenv("HYDRA_LAUNCH_EXTRA_ARGS") ?:
           getenv("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS") ?: "";
}

_Noreturn static void become_probe(const Gate *gate, const char *host)
{
    if (rw_names_this_pod(host))
        _exit(rw_shim_confirm(gate->folder, NULL));
    char *line = rw_format(OPTIONS " %s %s %s/shim confirm", gate->ssh_options, host, gate->folder);
    char **words = rw_allocate(strlen(line), sizeof *words);
    for (size_t i = 0; (words[i] = strtok(i == 0 ? line : NULL, " ")) != NULL; i++)
        continue;
    alarm(LONGEST_TRY_SECONDS);
    _exit(rw_shim_ssh(gate->folder, words));
}

static const char *last_line(char *text)
{
    const char *last = "it does not answer";
    for (char *line = strtok(text, "\r\n"); line != NULL; line = strtok(NULL, "\r\n"))
        last = line;
    return last;
}

/* Returns why the host is not ready, or NULL. */
static const char *probe(const Gate *gate, const char *host)
{
    int output = memfd_create("probe", MFD_CLOEXEC), status;
    pid_t child = fork();
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        become_probe(gate, host);
    }
    if (output < 0 || child < 0 || waitpid(child, &status, 0) < 0)
        rw_die("probe", host);
    static char text[4096];
    ssize_t size = pread(output, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = '\0';
    close(output);

    /* A refusal is an answer: the launcher's own script may have keys to put in place first. Nor is
     * there anything to wait for in an image that has no ssh. */
    bool refused = strstr(text, "Permission denied") || strstr(text, "Unable to negotiate");
    bool ready = WIFEXITED(status) && WEXITSTATUS(status) != RW_SHIM_NOT_READY &&
                 (WEXITSTATUS(status) != SSH_FAILED || refused);
    return ready ? NULL : last_line(text);
}

static bool await_host(const Gate *gate, const char *host)
{
    const char *fault;
    do
        fault = probe(gate, host);
    while (fault != NULL && rw_patience_pause(&gate->patience, 0.02));
    if (fault == NULL)
        return true;

    const char *message = rw_format("rankwise: worker %s was not ready within %.0f s: %s\n", host,
                                    gate->patience.seconds, fault);
    fputs(message, stderr);
    dprintf(open("/dev/termination-log", O_WRONLY | O_APPEND | O_CLOEXEC), "%s", message);
    return false;
}

/* A host may have a line for each of its ranks. */
static char **read_hosts(const char *path)
{
    size_t size, count = 0;
    char *text = rw_slurp(path, &size);
    char **hosts = rw_allocate(size + 1, sizeof *hosts);
    for (char *line = strtok(text, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        line[strcspn(line, " :")] = '\0';
        size_t i = count;
        while (i > 0 && strcmp(hosts[i - 1], line) != 0)
            i--;
        if (i == 0)
            hosts[count++] = line;
    }
    return hosts;
}

static bool await_hosts(const Gate *gate, char **hosts)
{
    bool ready = true;
    for (int running = 0, status; running > 0 || (ready && *hosts != NULL);) {
        if (ready && *hosts != NULL && running < MOST_AT_ONCE) {
            pid_t child = fork();
            if (child == 0)
                _exit(!await_host(gate, *hosts));
            if (child < 0)
                rw_die("probe", *hosts);
            hosts++;
            running++;
        } else {
            ready &= wait(&status) > 0 && status == 0;
            running--;
        }
    }
    return ready;
}

static void leave(int signal_number)
{
    _exit(128 + signal_number);
}

int rw_shim_launch(const char *folder, char **words)
{
    char **command = words + 2;
    Gate gate = {folder, find_ssh_options(command), rw_patience(atoi(words[0]))};
    signal(SIGTERM, leave); /* a container's first process would ignore it */
    if (gate.patience.seconds > 0 && !await_hosts(&gate, read_hosts(words[1])))
        return 1;
    if (*command == NULL)
        return 0;
    execvp(*command, command);
    rw_die("execute", *command);
}
