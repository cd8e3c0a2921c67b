/* Memory bandwidth by socket, from Intel's pcm-memory. */
#include <signal.h>

#include "agent/sensors/child.h"
#include "agent/sensors/pcm_csv.h"
#include "agent/sensors/sensor.h"

static const double STALE_SECONDS = 5;
static const double HUNG_SECONDS = 60;
static const double LONGEST_PAUSE_SECONDS = 600;

typedef struct {
    RwChild *child;
    RwPcmCsv *csv;
    GArray *latest; /* of RwPcmSocket, from this child */
    double silent_seconds;

    GError *trouble;             /* with the last line, or with the last child */
    double pause, pause_left;    /* before the next child */
    unsigned samples_this_child; /* a long run earns a quick restart */
} Pcm;

static void clear(void *state)
{
    Pcm *pcm = state;
    if (pcm->child != NULL)
        rw_child_stop(g_steal_pointer(&pcm->child), SIGTERM);
    g_clear_pointer(&pcm->csv, rw_pcm_csv_free);
    g_clear_pointer(&pcm->latest, g_array_unref);
    g_clear_error(&pcm->trouble);
}

/* Left alone, PCM writes the counters' registers whoever is using them, and zeroes them all when it
 * ends. With these it asks the kernel, which shares counters out. */
static GStrv make_environment(void)
{
    static const char *const switches[] = {"PCM_NO_MSR", "PCM_USE_UNCORE_PERF", "PCM_NO_RDT",
                                           "PCM_KEEP_NMI_WATCHDOG"};
    GStrv environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        environment = g_environ_setenv(environment, switches[i], "1", TRUE);
    return environment;
}

/* The kernel cannot protect somebody else's PCM, which goes behind its back. */
static bool check_alone(const char *root, GError **error)
{
    g_autofree char *path = g_strconcat(root, "/proc", NULL);
    g_autoptr(GDir) proc = g_dir_open(path, 0, NULL);
    for (const char *pid; proc != NULL && (pid = g_dir_read_name(proc)) != NULL;) {
        g_autofree char *name =
            g_ascii_isdigit(*pid) ? rw_sensor_text("%s/%s/comm", path, pid) : NULL;
        if (name != NULL && (g_str_equal(name, "pcm") || g_str_has_prefix(name, "pcm-") ||
                             g_str_has_prefix(name, "pcm.")))
            return rw_fail(error, RW_ERROR_REFUSED, "%s (process %s) is using the counters", name,
                           pid);
    }
    return true;
}

static bool start(Pcm *pcm, const char *root, GError **error)
{
    g_autofree char *packaged = g_strconcat(root, "/usr/sbin/pcm-memory", NULL);
    g_autofree char *program =
        g_find_program_in_path("pcm-memory") ?: g_find_program_in_path(packaged);
    if (program == NULL)
        return rw_fail(error, RW_ERROR_NOT_FOUND, "pcm-memory is not installed");
    if (!check_alone(root, error))
        return false;
    g_auto(GStrv) environment = make_environment();
    pcm->child = rw_child_start((const char *[]){program, "1", "-csv", "-nc", "-f", NULL},
                                environment, error);
    pcm->csv = rw_pcm_csv_new();
    pcm->silent_seconds = 0;
    return pcm->child != NULL;
}

/* Counters that were never programmed read as zero; a running machine's do not. */
static bool check_counting(const GArray *sockets, GError **error)
{
    for (guint i = 0; i < sockets->len; i++)
        if (g_array_index(sockets, RwPcmSocket, i).read_mb_s > 0)
            return true;
    return rw_fail(error, RW_ERROR_FAILED, "the counters stand still");
}

static void take_line(Pcm *pcm, const char *line)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) sockets = rw_pcm_csv_read(pcm->csv, line, &error);
    if (sockets != NULL && sockets->len == 0)
        return;
    g_clear_error(&pcm->trouble);
    if (sockets == NULL || !check_counting(sockets, &error)) {
        g_propagate_prefixed_error(&pcm->trouble, g_steal_pointer(&error), "pcm-memory's output: ");
        return;
    }
    g_clear_pointer(&pcm->latest, g_array_unref);
    pcm->latest = g_steal_pointer(&sockets);
    pcm->silent_seconds = 0;
    pcm->samples_this_child++;
}

/* The first sentence of its last complaint, or else of its last line. */
static char *last_words(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const char *words = "it gave no reason";
    bool complained = false;
    for (char **line = lines; *line != NULL; line++) {
        bool complaint = g_regex_match_simple("^(error|access to|unsupported)", g_strstrip(*line),
                                              G_REGEX_CASELESS, 0);
        if (complaint || (**line != '\0' && !complained))
            words = *line;
        complained |= complaint;
    }
    const char *stop = strstr(words, ". ");
    return g_strndup(words, MIN(stop != NULL ? (size_t)(stop - words) : strlen(words), 200));
}

static bool follow(Pcm *pcm, double seconds, GError **error)
{
    bool alive = rw_child_collect(pcm->child);
    GString *out = pcm->child->out;
    pcm->silent_seconds += seconds;
    char *line = out->str;
    for (char *end; (end = memchr(line, '\n', out->str + out->len - line)); line = end + 1) {
        *end = '\0';
        take_line(pcm, line);
    }
    g_string_erase(out, 0, line - out->str);

    if (!alive) {
        g_autofree char *words = last_words(pcm->child->err->str);
        return rw_fail(error, RW_ERROR_FAILED, "pcm-memory %s: %s",
                       pcm->samples_this_child > 0 ? "ended" : "would not start", words);
    }
    if (pcm->latest != NULL)
        g_string_truncate(pcm->child->err, 0);
    return pcm->silent_seconds < HUNG_SECONDS ||
           rw_fail(error, RW_ERROR_FAILED, "%s",
                   pcm->trouble != NULL ? pcm->trouble->message : "pcm-memory hung");
}

static void supervise(Pcm *pcm, const char *root, double seconds)
{
    GError *error = NULL;
    pcm->pause_left -= seconds;
    if (pcm->child != NULL ? follow(pcm, seconds, &error)
                           : pcm->pause_left > 0 || start(pcm, root, &error))
        return;
    clear(pcm);
    pcm->trouble = error;
    if (pcm->samples_this_child > HUNG_SECONDS)
        pcm->pause = 0;
    /* What has never worked is unlikely to do so soon. */
    double least = pcm->samples_this_child > 0 ? 1 : HUNG_SECONDS;
    pcm->pause_left = pcm->pause = CLAMP(2 * pcm->pause, least, LONGEST_PAUSE_SECONDS);
    pcm->samples_this_child = 0;
}

/* PCM numbers sockets without gaps, in the order of the system's numbers. Where we see only some of
 * the sockets, we must trust that those have none either. */
static void add_sockets(const GArray *sockets, RwTopology *topology, RwBandwidth *bandwidth)
{
    g_autoptr(RwCpuSet) numbers = rw_cpuset_new();
    hwloc_obj_t first = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    for (hwloc_obj_t package = first; package != NULL; package = package->next_cousin)
        hwloc_bitmap_set(numbers, MIN(package->os_index, G_MAXUINT16));
    bool whole = hwloc_bitmap_weight(numbers) == (int)sockets->len;

    int number = -1;
    for (guint i = 0; i < sockets->len; i++) {
        const RwPcmSocket *socket = &g_array_index(sockets, RwPcmSocket, i);
        number = whole ? hwloc_bitmap_next(numbers, number) : (int)socket->socket;
        for (hwloc_obj_t package = first; package != NULL; package = package->next_cousin)
            if (package->os_index == (unsigned)number)
                rw_bandwidth_add_total(bandwidth, package->cpuset,
                                       (socket->read_mb_s + socket->write_mb_s) / 1000);
    }
}

static bool read_pcm(void *state, const RwSensorHost *host, RwInterval *interval, GError **error)
{
    Pcm *pcm = state;
    supervise(pcm, host->root, interval->seconds);
    if (pcm->latest != NULL && pcm->silent_seconds < STALE_SECONDS) {
        add_sockets(pcm->latest, host->topology, interval->bandwidth);
        return true;
    }
    if (pcm->trouble != NULL)
        g_propagate_error(error, g_error_copy(pcm->trouble));
    else if (pcm->latest != NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_FAILED, "pcm-memory has fallen silent");
    else
        g_set_error(error, RW_ERROR, RW_ERROR_UNAVAILABLE, "pcm-memory is starting");
    return false;
}

const RwSensor rw_sensor_pcm = {
    .name = "pcm",
    .measures = "memory bandwidth",
    .remedy = "on a bare-metal Intel Xeon, install the package pcm, and run the agent as root",
    .read = read_pcm,
    .state_size = sizeof(Pcm),
    .clear = clear,
};
