/* rankwise-srun: what a job script gets for srun. It waits until enough of the job's slots are free
 * of other steps, and starts the program on those, with the mpirun of the program's own MPI. */
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/command.h"
#include "common/error.h"
#include "common/launcher.h"
#include "common/options.h"
#include "common/status.h"
#include "common/steps.h"
#include "common/units.h"

enum {
    POLL_MICROSECONDS = 20000,
    OVERLAP = 256,
    PER_NODE,
    NEEDLESS,
};

typedef struct {
    uint32_t tasks, cpus_per_task, nodes, tasks_per_node;
    uint32_t job_slots, cores_per_slot;
    bool overlaps;
    char **words;
} Step;

static bool read_number(const char *variable, uint32_t *number, GError **error)
{
    return rw_parse_count(g_getenv(variable) ?: "", RW_MAX_RANKS, number, NULL) ||
           rw_fail(error, RW_ERROR_INVALID, "this is for job scripts, which have %s", variable);
}

static bool read_job(Step *step, GError **error)
{
    uint32_t cores;
    if (g_getenv(RW_MAP_VARIABLE) == NULL || g_getenv(RW_BINDER_VARIABLE) == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "this works only within a job script");
    if (!read_number("RANKWISE_RANKS", &step->job_slots, error) ||
        !read_number("SLURM_CPUS_ON_NODE", &cores, error))
        return false;
    step->cpus_per_task = step->cores_per_slot = MAX(cores / step->job_slots, 1);
    return true;
}

static bool take_option(Step *step, int option, const char *value, GError **error)
{
    step->overlaps |= option == OVERLAP;
    if (option == 'N') {
        g_autofree char *least = g_strndup(value, strcspn(value, "-"));
        return rw_parse_count(least, UINT16_MAX, &step->nodes, error);
    }
    uint32_t *count = option == 'n'        ? &step->tasks
                      : option == 'c'      ? &step->cpus_per_task
                      : option == PER_NODE ? &step->tasks_per_node
                                           : NULL;
    return count == NULL || rw_parse_count(value, RW_MAX_RANKS, count, error);
}

/* What the NEEDLESS ones ask for is so already, or has no meaning on one machine. */
static bool read_options(Step *step, int argc, char **argv, GError **error)
{
    static const struct option options[] = {
        {"ntasks", required_argument, NULL, 'n'},
        {"ntasks-per-node", required_argument, NULL, PER_NODE},
        {"cpus-per-task", required_argument, NULL, 'c'},
        {"overlap", no_argument, NULL, OVERLAP},
        {"nodes", required_argument, NULL, 'N'},
        {"mpi", required_argument, NULL, NEEDLESS},
        {"cpu-bind", required_argument, NULL, NEEDLESS},
        {"cpu_bind", required_argument, NULL, NEEDLESS},
        {"distribution", required_argument, NULL, NEEDLESS},
        {"hint", required_argument, NULL, NEEDLESS},
        {"job-name", required_argument, NULL, NEEDLESS},
        {"kill-on-bad-exit", optional_argument, NULL, NEEDLESS},
        {"exclusive", optional_argument, NULL, NEEDLESS},
        {"exact", no_argument, NULL, NEEDLESS},
        {"unbuffered", no_argument, NULL, NEEDLESS},
        {NULL},
    };
    opterr = 0;
    for (int option, at = 1;
         (option = getopt_long(argc, argv, "+n:c:N:m:J:K::u", options, NULL)) >= 0; at = optind) {
        if (option == '?')
            return rw_fail(error, RW_ERROR_INVALID,
                           "cannot take '%s': under rankwise it has -n, -c and --overlap",
                           argv[at]);
        if (!take_option(step, option, optarg, error))
            return rw_fail_within(error, "%s: ", argv[at]);
    }
    step->words = argv + optind;
    return *step->words != NULL || rw_fail(error, RW_ERROR_INVALID, "no program is named");
}

static bool lock_byte(int file, int how, short type, uint32_t byte)
{
    return fcntl(file, how, &(struct flock){type, SEEK_SET, byte, 1}) == 0;
}

/* A slot is a byte of a file, which stays locked until we exit. One step gathers at a time, or two
 * could each hold half of what they need. */
static bool take_slots(const Step *step, uint32_t wanted, GError **error)
{
    g_autofree char *path = g_strconcat(g_getenv(RW_MAP_VARIABLE), ".steps", NULL);
    g_autofree bool *held = g_new0(bool, step->job_slots);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || (!step->overlaps && !lock_byte(file, F_SETLKW, F_WRLCK, step->job_slots)))
        return rw_fail_errno(error, "cannot lock %s", path);
    while (wanted > 0) {
        for (uint32_t slot = 0; slot < step->job_slots && wanted > 0; slot++)
            if (!held[slot] && (step->overlaps || lock_byte(file, F_SETLK, F_WRLCK, slot))) {
                held[slot] = true;
                wanted--;
            }
        if (wanted > 0)
            g_usleep(POLL_MICROSECONDS);
    }
    lock_byte(file, F_SETLK, F_UNLCK, step->job_slots);

    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t slot = 0; slot < step->job_slots; slot++)
        if (held[slot])
            g_string_append_printf(list, " %u", slot);
    return g_setenv(RW_SLOTS_VARIABLE, list->str, TRUE);
}

static bool add_mpirun(GStrvBuilder *argv, const Step *step, GError **error)
{
    rw_auto Rw__Command *command = RW_NEW(command);
    g_autofree char *directory = g_get_current_dir();
    command->directory = rw_bytes_from_string(directory);
    RW_APPEND(command, arguments, rw_bytes_from_string(step->words[0]));
    for (char **variable = environ; *variable != NULL; variable++)
        RW_APPEND(command, environment, rw_bytes_from_string(*variable));
    if (!rw_command_check(command, error) || !rw_launcher_choose(command, error))
        return false;
    g_autofree char *mpirun = rw_bytes_to_string(command->mpirun);
    g_strv_builder_add_many(argv, mpirun, "-n", rw_text("%u", step->tasks).text, "--bind-to",
                            "none", NULL);
    return true;
}

static void follow_parent(gpointer data G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool run(Step *step, int *status, GError **error)
{
    uint32_t width = (step->cpus_per_task - 1) / step->cores_per_slot + 1;
    uint32_t by_node = MIN((uint64_t)MAX(step->nodes, 1) * step->tasks_per_node, UINT32_MAX);
    step->tasks = step->tasks ?: by_node ?: MAX(step->job_slots / width, 1);
    if ((uint64_t)step->tasks * width > step->job_slots)
        return rw_fail(error, RW_ERROR_INVALID, "the job has %u x %u CPUs, too few for %u x %u",
                       step->job_slots, step->cores_per_slot, step->tasks, step->cpus_per_task);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if ((step->tasks > 1 && !add_mpirun(builder, step, error)) ||
        !take_slots(step, step->tasks * width, error))
        return false;
    g_strv_builder_add(builder, g_getenv(RW_BINDER_VARIABLE));
    g_strv_builder_addv(builder, (const char **)step->words);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_setenv("SLURM_NTASKS", rw_text("%u", step->tasks).text, TRUE);
    g_setenv("SLURM_CPUS_PER_TASK", rw_text("%u", step->cpus_per_task).text, TRUE);
    return g_spawn_sync(NULL, argv, NULL, G_SPAWN_CHILD_INHERITS_STDIN, follow_parent, NULL, NULL,
                        NULL, status, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    Step step = {0};
    int status;
    if (read_job(&step, &error) && read_options(&step, argc, argv, &error) &&
        run(&step, &status, &error))
        return rw_shell_status(status);
    g_printerr("srun: %s\n", error->message);
    return 1;
}
