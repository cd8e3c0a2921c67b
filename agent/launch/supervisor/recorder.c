#include "agent/launch/supervisor/recorder.h"

#include "agent/launch/folder.h"
#include "agent/sensors/monitoring.h"
#include "common/error.h"
#include "common/file.h"

#define PREFIX "traffic" /* of the ranks' files, in the task's folder */

/* The settings that the job would have had, from the site's files, the user's and the environment.
 */
static char *ask_open_mpi(const Rw__Task *task, GStrv environment, GError **error)
{
    g_autofree char *mpirun = rw_bytes_to_string(task->command->mpirun);
    g_autofree char *real = realpath(mpirun, NULL);
    g_autofree char *folder = g_path_get_dirname(real ?: mpirun);
    g_autofree char *program = g_build_filename(folder, "ompi_info", NULL);
    char *argv[] = {program, "--parsable", "--all", NULL};
    g_autofree char *answer = NULL;
    if (!g_spawn_sync(NULL, argv, environment, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &answer,
                      NULL, NULL, error))
        return NULL;
    return g_strconcat("\n", answer, NULL); /* so that every line starts alike */
}

static char *look_up(const char *answer, const char *key)
{
    const char *at = strstr(answer, key);
    return at != NULL ? g_strndup(at + strlen(key), strcspn(at + strlen(key), "\n")) : NULL;
}

/* A framework's setting lists the components to use, or after a ^ those to leave out. */
static bool choose_monitoring(GStrv *environment, const char *answer, const char *framework,
                              bool wanted, GError **error)
{
    g_autofree char *key = g_strdup_printf("\nmca:%s:base:param:%s:value:", framework, framework);
    g_autofree char *list = look_up(answer, key);
    if (list == NULL || strstr(list, "monitoring") != NULL)
        return rw_fail(error, RW_ERROR_REFUSED, "Open MPI's setting '%s' is %s", framework,
                       list ?: "unknown");
    bool included = *list == '\0' || *list == '^';
    if (included != wanted) {
        g_autofree char *name = g_strconcat("OMPI_MCA_", framework, NULL);
        g_autofree char *value = g_strconcat(list, *list != '\0' ? "," : "^", "monitoring", NULL);
        *environment = g_environ_setenv(*environment, name, value, TRUE);
    }
    return true;
}

static void append(GStrv *environment, const char *name, const char *item)
{
    const char *list = g_environ_getenv(*environment, name) ?: "";
    g_autofree char *value = g_strconcat(list, *list != '\0' ? ":" : "", item, NULL);
    *environment = g_environ_setenv(*environment, name, value, TRUE);
}

/* A call between two files always reaches a preloaded library; one within libmpi may not. */
static bool check_separate(const char *answer, GError **error)
{
    g_autofree char *folder = look_up(answer, "\npath:pkglibdir:");
    g_autofree char *plugin = g_build_filename(folder ?: "", "mca_pml_monitoring.so", NULL);
    return access(plugin, R_OK) == 0 ||
           rw_fail(error, RW_ERROR_REFUSED, "this Open MPI has no mca_pml_monitoring.so");
}

static bool prepare(const Rw__Task *task, GStrv *environment, GError **error)
{
    g_autofree char *library = rw_sibling_program("rankwise-monitoring.so");
    if (task->command->image != NULL)
        return rw_fail(error, RW_ERROR_REFUSED, "it runs in a container");
    if (strpbrk(library, " :") != NULL || access(library, R_OK) < 0)
        return rw_fail(error, RW_ERROR_REFUSED, "cannot preload %s", library);
    if (g_environ_getenv(*environment, "OMPI_MCA_pml_monitoring_enable") != NULL)
        return rw_fail(error, RW_ERROR_REFUSED, "the job has its own monitoring");
    g_autofree char *answer = ask_open_mpi(task, *environment, error);
    if (answer == NULL || !check_separate(answer, error) ||
        !choose_monitoring(environment, answer, "pml", true, error) ||
        !choose_monitoring(environment, answer, "coll", false, error) ||
        !choose_monitoring(environment, answer, "osc", false, error))
        return false;

    g_autofree char *prefix = rw_folder_path(task->name, PREFIX);
    *environment = g_environ_setenv(*environment, "OMPI_MCA_pml_monitoring_filename", prefix, TRUE);
    *environment =
        g_environ_setenv(*environment, "OMPI_MCA_pml_monitoring_enable_output", "3", TRUE);
    append(environment, "LD_PRELOAD", library);
    /* AddressSanitizer would refuse to start a program behind any preloaded library. */
    append(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

void rw_recorder_prepare(const Rw__Task *task, GStrv *environment)
{
    g_auto(GStrv) recording = g_strdupv(*environment);
    g_autoptr(GError) error = NULL;
    if (!prepare(task, &recording, &error)) {
        g_message("job %s: its traffic is not recorded: %s", task->job, error->message);
        return;
    }
    g_strfreev(*environment);
    *environment = g_steal_pointer(&recording);
}

Rw__RecordedTraffic *rw_recorder_collect(const Rw__Task *task, double seconds)
{
    if (task->recording == RW__TASK__RECORDING__NO)
        return NULL;
    g_autofree char *prefix = rw_folder_path(task->name, PREFIX);
    Rw__RecordedTraffic *traffic = rw_monitoring_read(prefix, task->ranks, NULL);
    if (traffic != NULL)
        traffic->seconds = seconds;
    return traffic;
}
