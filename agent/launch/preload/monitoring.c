/* rankwise-monitoring.so: preloaded into a job whose traffic is recorded.
 *
 * Open MPI 4.1's monitoring of collectives and windows crashes valid programs: those with
 * intercommunicators, graph neighbourhoods or shared windows, for a start. So only the layer below
 * them is monitored, which sees every message anyway. That layer in turn crashes when a
 * communicator is freed, unless this library is there; so this library is what switches it on.
 *
 * It also switches it off, in a rank that sends so many messages that counting them would show. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* At some 25 ns each, these come to 25 ms and an 800th of the run. */
enum {
    FREE_MESSAGES = 1000000,
    MESSAGES_PER_SECOND = 50000,
    LOOK_EVERY = 4096,
};

static double began, recorded_seconds;

void mca_common_monitoring_coll_cache_name(void *communicator);
void mca_common_monitoring_record_pml(int rank, size_t size, int tag);
extern char ompi_mpi_comm_world __attribute__((weak));

/* The original looks in a table that only the monitoring of collectives makes. */
void mca_common_monitoring_coll_cache_name(void *communicator __attribute__((unused)))
{
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Puts back the table of functions that the plugin displaced, as it would at MPI_Finalize. Word by
 * word, since other threads may be calling through it. */
static void switch_off(void *plugin)
{
    void *volatile *table = dlsym(RTLD_DEFAULT, "mca_pml");
    void **displaced = dlsym(plugin, "pml_selected_module");
    const ElfW(Sym) *symbol = NULL;
    if (displaced == NULL ||
        !dladdr1((void *)table, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) || symbol == NULL)
        return;
    for (size_t i = 0; i < symbol->st_size / sizeof *table; i++)
        table[i] = displaced[i];
    recorded_seconds = now() - began;
}

/* Only the plugin calls this. Threads may miscount, which does no harm. */
void mca_common_monitoring_record_pml(int rank, size_t size, int tag)
{
    static void *plugin;
    static void (*record)(int, size_t, int);
    static long messages;
    if (record == NULL) {
        Dl_info caller;
        dladdr(__builtin_return_address(0), &caller);
        plugin = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        record = dlsym(plugin, __func__);
    }
    record(rank, size, tag);
    if (++messages % LOOK_EVERY == 0 &&
        (double)messages > FREE_MESSAGES + MESSAGES_PER_SECOND * (now() - began))
        switch_off(plugin);
}

/* Beside the rank's counts, by how much to multiply them: see agent/sensors/monitoring.h. */
__attribute__((destructor)) static void note_scale(void)
{
    const char *prefix = getenv("OMPI_MCA_pml_monitoring_filename");
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    char *path;
    if (recorded_seconds == 0 || !prefix || !rank ||
        asprintf(&path, "%s.%s.scale", prefix, rank) < 0)
        return;
    FILE *file = fopen(path, "we");
    if (file != NULL) {
        fprintf(file, "%.0f\n", 100 * (now() - began) / recorded_seconds);
        fclose(file);
    }
    free(path);
}

/* Not in a wrapper script, which might pass the variable on to a container that lacks us. */
__attribute__((constructor)) static void switch_on(void)
{
    began = now();
    if (&ompi_mpi_comm_world != NULL)
        setenv("OMPI_MCA_pml_monitoring_enable", "1", 1);
}
