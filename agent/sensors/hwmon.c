/* The power of each socket, from the hardware monitors that name it. */
#include "agent/sensors/energy.h"

static const double RETRY_SECONDS = 60;

/* A file that ends in `label` and holds `socket` and a number names the file that ends in `value`.
 */
static const struct {
    const char *label, *socket, *value;
    bool is_energy; /* in microjoules; else it is in microwatts */
} KINDS[] = {
    {"_label", "Esocket", "_input", true},                   /* AMD's amd_energy */
    {"_oem_info", "Grace Power Socket ", "_average", false}, /* NVIDIA's, through ACPI */
};

typedef struct {
    char *path;
    bool is_energy;
    RwCpuSet *cpus;
    RwEnergyCounter counter;
} Socket;

typedef struct {
    GPtrArray *sockets;
    double pause_left;
} Hwmon;

static void free_socket(gpointer data)
{
    g_autofree Socket *socket = data;
    g_free(socket->path);
    hwloc_bitmap_free(socket->cpus);
}

static void clear(void *state)
{
    g_clear_pointer(&((Hwmon *)state)->sockets, g_ptr_array_unref);
}

static void consider(GPtrArray *sockets, const RwSensorHost *host, const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        g_autofree char *label =
            g_str_has_suffix(path, KINDS[i].label) ? rw_sensor_text("%s", path) : NULL;
        if (label == NULL || !g_str_has_prefix(label, KINDS[i].socket))
            continue;
        int number = (int)strtol(label + strlen(KINDS[i].socket), NULL, 10);
        RwCpuSet *cpus = rw_package_cpus(host->root, host->topology, number, -1);
        if (cpus == NULL)
            continue;
        int stem = (int)(strlen(path) - strlen(KINDS[i].label));
        Socket socket = {g_strdup_printf("%.*s%s", stem, path, KINDS[i].value), KINDS[i].is_energy,
                         cpus};
        g_ptr_array_add(sockets, g_memdup2(&socket, sizeof socket));
    }
}

static void search(GPtrArray *sockets, const RwSensorHost *host, const char *folder)
{
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; files != NULL && (name = g_dir_read_name(files)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        consider(sockets, host, path);
    }
}

static GPtrArray *find(const RwSensorHost *host)
{
    GPtrArray *sockets = g_ptr_array_new_with_free_func(free_socket);
    g_autofree char *class = g_strconcat(host->root, "/sys/class/hwmon", NULL);
    g_autoptr(GDir) monitors = g_dir_open(class, 0, NULL);
    for (const char *name; monitors != NULL && (name = g_dir_read_name(monitors)) != NULL;) {
        g_autofree char *monitor = g_build_filename(class, name, NULL);
        g_autofree char *device = g_build_filename(monitor, "device", NULL);
        guint before = sockets->len;
        search(sockets, host, monitor);
        if (sockets->len == before)
            search(sockets, host, device);
    }
    return sockets;
}

static bool read_socket(Socket *socket, double seconds, double *watts, GError **error)
{
    uint64_t micro;
    if (!rw_sensor_number(&micro, "%s", socket->path)) {
        socket->counter.known = false;
        return rw_fail(error, RW_ERROR_FORBIDDEN, "cannot read %s", socket->path);
    }
    *watts = (double)micro / 1e6;
    return !socket->is_energy || rw_energy_count(&socket->counter, *watts, seconds, watts, error);
}

static bool read_hwmon(void *state, const RwSensorHost *host, RwInterval *interval, GError **error)
{
    Hwmon *hwmon = state;
    if (!rw_energy_check_wanted(interval, error)) {
        clear(hwmon);
        return false;
    }
    hwmon->pause_left -= interval->seconds;
    if (hwmon->sockets == NULL || (hwmon->sockets->len == 0 && hwmon->pause_left <= 0)) {
        clear(hwmon);
        *hwmon = (Hwmon){find(host), RETRY_SECONDS};
    }
    if (hwmon->sockets->len == 0)
        return rw_fail(error, RW_ERROR_NOT_FOUND, "no hardware monitor gives a socket's power");
    rw_auto Rw__Power *power = RW_NEW(power);
    bool whole = true;
    RW_EACH (Socket, socket, hwmon->sockets) {
        double watts = 0;
        whole &= read_socket(socket, interval->seconds, &watts, whole ? error : NULL);
        rw_energy_add(power, socket->cpus, watts, -1);
    }
    return whole && rw_energy_report(&power, interval, error);
}

const RwSensor rw_sensor_hwmon = {
    .name = "hwmon",
    .measures = RW_MEASURES_POWER,
    .remedy = "on NVIDIA Grace, modprobe acpi_power_meter; on AMD without RAPL zones, amd_energy",
    .read = read_hwmon,
    .state_size = sizeof(Hwmon),
    .clear = clear,
};
