/* rankwise-shim: binds one rank to its CPUs and memory, then becomes the program.
 *
 *   rankwise-shim --map FILE --arguments FILE [--rank-from VARIABLE] [--first-failure LINK]
 *
 * The map has a line "RANK CPUS MEMS" for each rank. The arguments file holds the program's path
 * and then its argv, each ended by NUL. It is static and uses libc alone, so it starts at once
 * anywhere.
 */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_CPUS = 8192,
    MAX_NUMA_NODES = 1024,
    WORD_BITS = sizeof(unsigned long) * CHAR_BIT,
};

typedef unsigned long Mask[MAX_CPUS / WORD_BITS];

_Noreturn static void die(const char *what, const char *object)
{
    fprintf(stderr, "rankwise: cannot %s %s: %s\n", what, object, strerror(errno));
    _exit(errno == ENOENT ? 127 : 126);
}

static char *read_file(const char *path, size_t *size)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        die("read", path);
    char *text = calloc(1, (size_t)status.st_size + 1);
    if (text == NULL || read(fd, text, (size_t)status.st_size) != status.st_size)
        die("read", path);
    close(fd);
    *size = (size_t)status.st_size;
    return text;
}

/* Reads a list such as "0-3,8", moves past it, and returns how many it named. */
static int parse_list(char **at, Mask mask)
{
    int count = 0;
    do {
        unsigned long first = strtoul(*at + 1, at, 10);
        unsigned long last = **at == '-' ? strtoul(*at + 1, at, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < MAX_CPUS; bit++, count++)
            mask[bit / WORD_BITS] |= 1UL << bit % WORD_BITS;
    } while (**at == ',');
    return count;
}

static void bind_as(char *at)
{
    Mask cpus = {0}, mems = {0};
    parse_list(&at, cpus);
    int numa_nodes = parse_list(&at, mems);
    if (syscall(SYS_sched_setaffinity, 0, sizeof cpus, cpus) < 0)
        die("bind", "the rank to its CPUs");
    /* Where this is refused, as in many containers, first touch places pages locally anyway. */
    syscall(SYS_set_mempolicy, numa_nodes == 1 ? MPOL_PREFERRED : MPOL_PREFERRED_MANY, mems,
            MAX_NUMA_NODES + 1);
}

static void bind_rank(const char *map_path, const char *rank)
{
    size_t size;
    char *map = read_file(map_path, &size);
    for (char *line = strtok(map, "\n"); line != NULL; line = strtok(NULL, "\n")) {
        if (strncmp(line, rank, strlen(rank)) == 0 && line[strlen(rank)] == ' ') {
            bind_as(line + strlen(rank));
            return;
        }
    }
    errno = ESRCH;
    die("find the cores of rank", rank);
}

static char **read_arguments(const char *path)
{
    size_t size, count = 0;
    char *words = read_file(path, &size);
    char **list = calloc(size + 2, sizeof *list);
    if (list == NULL)
        die("read", path);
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
        die("start", "the rank");
    status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    char text[16];
    snprintf(text, sizeof text, "%d", status);
    if (status != 0 && symlink(text, link) < 0 && errno != EEXIST)
        perror(link);
    _exit(status);
}

int main(int argc, char **argv)
{
    enum {
        MAP,
        ARGUMENTS,
        RANK_FROM,
        FIRST_FAILURE,
        OPTIONS
    };
    static const struct option options[] = {
        {"map", required_argument, NULL, MAP},
        {"arguments", required_argument, NULL, ARGUMENTS},
        {"rank-from", required_argument, NULL, RANK_FROM},
        {"first-failure", required_argument, NULL, FIRST_FAILURE},
        {NULL},
    };
    const char *given[OPTIONS] = {NULL};
    for (int option;
         (option = getopt_long(argc, argv, "", options, NULL)) >= 0 && option < OPTIONS;)
        given[option] = optarg;
    const char *rank = given[RANK_FROM] != NULL ? getenv(given[RANK_FROM]) : "0";
    if (given[MAP] == NULL || given[ARGUMENTS] == NULL || rank == NULL) {
        fputs("rankwise-shim: only rankwise starts this program\n", stderr);
        return 2;
    }

    bind_rank(given[MAP], rank);
    char **words = read_arguments(given[ARGUMENTS]);
    if (given[FIRST_FAILURE] != NULL)
        fork_watcher(given[FIRST_FAILURE]);
    execvp(words[0], words + 1); /* unlike execv, it runs a script that has no #! line */
    die("execute", words[0]);
}
