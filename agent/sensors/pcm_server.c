/* The power of each socket and its memory, from a pcm-sensor-server that the site runs. The
 * pcm-memory that we start has no access to the registers that count energy. */
#include <curl/curl.h>

#include "agent/sensors/energy.h"

#define ADDRESS_VARIABLE "RANKWISE_PCM_SERVER"

enum {
    MOST_SOCKETS = 32,
    MOST_BYTES = 8 << 20,
    /* The agent waits for the answer. */
    PATIENCE_MS = 300,
};
static const double RETRY_SECONDS = 60;

typedef struct {
    CURL *curl;
    RwCpuSet *cpus[MOST_SOCKETS];
    RwEnergyCounter packages[MOST_SOCKETS], memories[MOST_SOCKETS];
    CURLcode trouble;
    double pause_left;
} Server;

static void clear(void *state)
{
    Server *server = state;
    curl_easy_cleanup(server->curl);
    for (int i = 0; i < MOST_SOCKETS; i++)
        hwloc_bitmap_free(server->cpus[i]);
    *server = (Server){0};
}

static size_t receive(const char *data, size_t size G_GNUC_UNUSED, size_t count, void *text)
{
    return g_string_append_len(text, data, (gssize)count)->len <= MOST_BYTES ? count : 0;
}

static void prepare(Server *server, const RwSensorHost *host, const char *address)
{
    g_autofree char *url = g_strdup_printf("http://%s/metrics", address);
    server->curl = curl_easy_init();
    curl_easy_setopt(server->curl, CURLOPT_URL, url);
    curl_easy_setopt(server->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(server->curl, CURLOPT_TIMEOUT_MS, (long)PATIENCE_MS);
    curl_easy_setopt(server->curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(server->curl, CURLOPT_WRITEFUNCTION, receive);
    for (int i = 0; i < MOST_SOCKETS; i++)
        server->cpus[i] = rw_package_cpus(host->root, host->topology, i, -1);
}

static bool fetch(Server *server, double seconds, GString *text, GError **error)
{
    server->pause_left -= seconds;
    if (server->trouble == CURLE_OK || server->pause_left <= 0) {
        curl_easy_setopt(server->curl, CURLOPT_WRITEDATA, text);
        server->trouble = curl_easy_perform(server->curl);
        server->pause_left = RETRY_SECONDS;
    }
    for (int i = 0; server->trouble != CURLE_OK && i < MOST_SOCKETS; i++)
        server->packages[i].known = server->memories[i].known = false;
    return server->trouble == CURLE_OK || rw_fail(error, RW_ERROR_FAILED, "pcm-sensor-server: %s",
                                                  curl_easy_strerror(server->trouble));
}

static bool read_counter(const char *text, const char *name, int socket, RwEnergyCounter *counter,
                         double seconds, double *watts, GError **error)
{
    g_autofree char *key =
        g_strdup_printf("%s_Joules_Consumed{socket=\"%d\",source=\"uncore\"}", name, socket);
    const char *at = strstr(text, key);
    if (at != NULL)
        return rw_energy_count(counter, g_ascii_strtod(at + strlen(key), NULL), seconds, watts,
                               error);
    counter->known = false;
    return rw_fail(error, RW_ERROR_FAILED, "pcm-sensor-server has no %s", key);
}

static bool read_server(void *state, const RwSensorHost *host, RwInterval *interval, GError **error)
{
    Server *server = state;
    const char *address = g_getenv(ADDRESS_VARIABLE);
    if (!rw_energy_check_wanted(interval, error)) {
        clear(server);
        return false;
    }
    if (address == NULL)
        return rw_fail(error, RW_ERROR_NOT_FOUND, ADDRESS_VARIABLE " is not set");
    if (server->curl == NULL)
        prepare(server, host, address);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!fetch(server, interval->seconds, text, error))
        return false;

    rw_auto Rw__Power *power = RW_NEW(power);
    bool whole = true;
    for (int i = 0; i < MOST_SOCKETS; i++) {
        double watts = 0, memory;
        if (server->cpus[i] == NULL)
            continue;
        whole &= read_counter(text->str, "Package", i, &server->packages[i], interval->seconds,
                              &watts, whole ? error : NULL);
        bool has_memory = read_counter(text->str, "DRAM", i, &server->memories[i],
                                       interval->seconds, &memory, NULL);
        rw_energy_add(power, server->cpus[i], watts, has_memory ? memory : -1);
    }
    if (power->n_packages == 0)
        return rw_fail(error, RW_ERROR_REFUSED, "the kernel does not tell the sockets apart");
    return whole && rw_energy_report(&power, interval, error);
}

const RwSensor rw_sensor_pcm_server = {
    .name = "pcm-server",
    .measures = RW_MEASURES_POWER,
    .remedy = "where pcm-sensor-server runs, give the agent " ADDRESS_VARIABLE "=127.0.0.1:9738",
    .read = read_server,
    .state_size = sizeof(Server),
    .clear = clear,
};
