#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/status.h"
#include "tools/shim/commands.h"
#include "tools/shim/rank.h"

static const RwSlot *bind_rank(const char *map_path, const char *rank)
{
    RwMap map = rw_map_read(map_path);
    for (size_t i = 0; i < map.count; i++) {
        if (map.slots[i].rank == strtoul(rank, NULL, 10)) {
            rw_slot_bind(&map.slots[i]);
            return &map.slots[i];
        }
    }
    errno = ESRCH;
    rw_die("find the cores of rank", rank);
}

static char **read_arguments(const char *path)
{
    size_t size, count = 0;
    char *words = rw_slurp(path, &size);
    char **list = rw_allocate(size + 2, sizeof *list);
    list[0] = words;
    for (char *word = words; word < words + size; word += strlen(word) + 1)
        list[count++] = word;
    return list;
}

/* MPICH's mpirun mixes the statuses of all ranks into one, and drops the signal. So the parent
 * stays, to record the first failure as the target of a link, which only one rank can make. */
static void fork_watcher(const char *link)
{
    pid_t child = fork();
    if (child == 0)
        return;
    int status;
    signal(SIGTERM, SIG_IGN); /* the rank gets its own, and may want time */
    if (child < 0 || waitpid(child, &status, 0) < 0)
        rw_die("start", "the rank");
    status = rw_shell_status(status);
    char text[16];
    snprintf(text, sizeof text, "%d", status);
    if (status != 0 && symlink(text, link) < 0 && errno != EEXIST)
        perror(link);
    _exit(status);
}

/* Makes its folders too. Both streams may go to one file, so each write goes to the end. */
static int open_output(const char *path, const char *what, bool append)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;)
        mkdir(rw_format("%.*s", (int)(slash - path), path), 0777);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (append ? 0 : O_TRUNC), 0666);
    if (fd < 0)
        rw_die("write", path);
    fprintf(stderr, "rankwise: the job's %s in %s\n", what, path);
    return fd;
}

static void redirect(const char *output, const char *errors, bool append)
{
    bool same = output != NULL && errors != NULL && strcmp(output, errors) == 0;
    if (output != NULL)
        dup2(open_output(output, "output is", append), STDOUT_FILENO);
    if (errors != NULL)
        dup2(same ? STDOUT_FILENO : open_output(errors, "errors are", append), STDERR_FILENO);
}

int rw_shim_local(int argc, char **argv)
{
    enum {
        MAP,
        ARGUMENTS,
        RANK_FROM,
        FIRST_FAILURE,
        OUTPUT,
        ERRORS,
        APPEND,
        OPTIONS
    };
    static const struct option options[] = {
        {"map", required_argument, NULL, MAP},
        {"arguments", required_argument, NULL, ARGUMENTS},
        {"rank-from", required_argument, NULL, RANK_FROM},
        {"first-failure", required_argument, NULL, FIRST_FAILURE},
        {"output", required_argument, NULL, OUTPUT},
        {"error", required_argument, NULL, ERRORS},
        {"append", no_argument, NULL, APPEND},
        {NULL},
    };
    const char *given[OPTIONS] = {NULL};
    for (int option;
         (option = getopt_long(argc, argv, "", options, NULL)) >= 0 && option < OPTIONS;)
        given[option] = optarg ?: "";
    const char *rank = given[RANK_FROM] != NULL ? getenv(given[RANK_FROM]) : "0";
    if (given[MAP] == NULL || given[ARGUMENTS] == NULL || rank == NULL) {
        fputs("rankwise-shim: only rankwise starts this program\n", stderr);
        return 2;
    }

    const RwSlot *slot = bind_rank(given[MAP], rank);
    if (given[RANK_FROM] != NULL)
        rw_rank_offer_threads(slot, true);
    redirect(given[OUTPUT], given[ERRORS], given[APPEND] != NULL);
    char **words = read_arguments(given[ARGUMENTS]);
    if (given[FIRST_FAILURE] != NULL)
        fork_watcher(given[FIRST_FAILURE]);
    execvp(words[0], words + 1); /* unlike execv, it runs a script that has no #! line */
    rw_die("execute", words[0]);
}
