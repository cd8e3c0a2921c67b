#include "agent/sensors/commands.h"

#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>

#include "agent/sensors/benchmark.h"
#include "agent/sensors/pcm_csv.h"
#include "agent/sensors/sensors.h"
#include "common/csv.h"
#include "common/error.h"
#include "common/file.h"
#include "common/json.h"

enum {
    SURVEY_STEP_MS = 100,
    SURVEY_STEPS = 50,
};

static void print_sockets(const GArray *sockets)
{
    fputs("{\"sockets\": [", stdout);
    for (guint i = 0; i < sockets->len; i++) {
        const RwPcmSocket *socket = &g_array_index(sockets, RwPcmSocket, i);
        printf("%s{\"socket\": %u, \"read_mb_s\": %.15g, \"write_mb_s\": %.15g}", i ? ", " : "",
               socket->socket, socket->read_mb_s, socket->write_mb_s);
    }
    puts("]}");
}

bool rw_print_pcm_recording(const char *path, GError **error)
{
    size_t size;
    g_autofree char *text = rw_file_read(path, &size, error);
    if (text == NULL)
        return false;
    if (strlen(text) < size)
        return rw_fail(error, RW_ERROR_INVALID, "%s has a NUL at byte %zu; save it as UTF-8 text",
                       path, strlen(text));
    g_autoptr(RwPcmCsv) csv = rw_pcm_csv_new();
    unsigned number = 1;
    for (const char *at = text; *at != '\0'; at = rw_csv_next_line(at), number++) {
        size_t length = strcspn(at, "\r\n");
        g_autofree char *line = g_strndup(at, length);
        bool unfinished = at[length] == '\0';

        g_autoptr(GError) cause = NULL;
        g_autoptr(GArray) sockets = rw_pcm_csv_read(csv, line, &cause);
        if (sockets != NULL && sockets->len > 0)
            print_sockets(sockets);
        else if (sockets == NULL && unfinished && rw_pcm_csv_has_header(csv))
            fprintf(stderr, "%s: left out line %u, which is cut short\n", path, number);
        else if (sockets == NULL)
            return rw_fail(error, RW_ERROR_INVALID, "%s, line %u: %s", path, number,
                           cause->message);
    }
    if (!rw_pcm_csv_has_header(csv))
        return rw_fail(error, RW_ERROR_INVALID,
                       "%s is not from `pcm-memory -csv`: it lacks the two header rows, of sockets "
                       "(SKT0) and of names",
                       path);
    return fflush(stdout) == 0 || rw_fail_errno(error, "cannot write the samples");
}

static void print_message(const void *message)
{
    g_autoptr(json_t) json = rw_json_from_message(message);
    g_autofree char *text = rw_json_format(json);
    puts(text);
}

bool rw_print_survey(GError **error)
{
    g_autoptr(RwTopology) topology = rw_topology_discover(error);
    if (topology == NULL)
        return false;
    g_autoptr(RwSampler) sampler = rw_sampler_new(topology);
    g_autoptr(RwSensors) sensors = rw_sensors_new(topology, sampler, NULL);
    rw_auto Rw__Node *node = RW_NEW(node);
    for (int step = 0; step < SURVEY_STEPS && !rw_sensors_are_settled(sensors); step++) {
        poll(NULL, 0, SURVEY_STEP_MS);
        RW_REPLACE(node->sample, rw_sensors_sample(sensors, NULL));
    }
    rw_set_string(&node->name, g_get_host_name());
    node->online = true;
    node->cores = (uint32_t)node->sample->n_cores;
    node->numa_nodes = (uint32_t)node->sample->n_memory;
    node->survey = rw_message_copy(rw_sensors_survey(sensors));
    print_message(node);
    return true;
}

void rw_serve_calibration(void)
{
    /* Anything else that wants a core gets it, even before we are killed. */
    setpriority(PRIO_PROCESS, 0, PRIO_MAX);
    g_autoptr(GError) error = NULL;
    g_autoptr(RwTopology) topology = rw_topology_discover(&error);
    rw_auto Rw__Calibration *calibration = topology ? rw_benchmark_run(topology, &error) : NULL;
    if (calibration != NULL)
        print_message(calibration);
    else
        fputs(error->message, stderr);
    fclose(stdout);
    poll(&(struct pollfd){STDERR_FILENO}, 1, -1);
}
