/* What an agent or a rank reads on its node. */
#include <math.h>
#include <sys/socket.h>

#include "agent/enforce/pods/journal.h"
#include "agent/enforce/pods/nri.h"
#include "agent/sensors/monitoring.h"
#include "agent/sensors/pcm_csv.h"
#include "agent/sensors/rapl.h"
#include "common/file.h"
#include "common/link.h"
#include "common/traffic.h"
#include "rankwise/v1/nri.pb-c.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/rig.h"
#include "tools/shim/map.h"

#define RESCTRL "sys/fs/resctrl"
#define TOPOLOGY "sys/devices/system/cpu/cpu0/topology"
#define PACKAGE TOPOLOGY "/physical_package_id", TOPOLOGY "/core_siblings_list"
#define ZONE RW_RAPL_FOLDER "/intel-rapl:0"
#define MONITOR "sys/class/hwmon/hwmon0"

static bool run_pcm(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    g_autoptr(RwPcmCsv) csv = rw_pcm_csv_new();
    g_auto(GStrv) lines = g_strsplit(input->text, "\n", -1);
    guint readings = 0;
    for (char **line = lines; *line != NULL; line++) {
        g_autoptr(GArray) sockets = rw_pcm_csv_read(csv, *line, NULL);
        for (guint i = 0; sockets != NULL && i < sockets->len; i++, readings++) {
            const RwPcmSocket *socket = &g_array_index(sockets, RwPcmSocket, i);
            g_assert_true(socket->read_mb_s >= 0 && socket->write_mb_s >= 0);
            g_assert_true(isfinite(socket->read_mb_s + socket->write_mb_s));
        }
    }
    return readings > 0;
}

/* A job's own program writes these. */
static bool run_monitoring(const FuzzInput *input, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("rankwise-XXXXXX", NULL);
    g_autofree char *prefix = g_build_filename(folder, "traffic", NULL);
    for (int rank = 0; rank < 3; rank++) {
        g_autofree char *path = g_strdup_printf("%s.%d.prof", prefix, rank);
        g_assert_cmpint(symlink(fuzz_as_file(input), path), ==, 0);
    }
    rw_auto Rw__RecordedTraffic *traffic = rw_monitoring_read(prefix, 3, error);
    rw_remove_tree(folder);
    g_assert_true(traffic == NULL || rw_traffic_check(traffic, NULL));
    return traffic != NULL;
}

/* The first line picks a sensor, and the others are its files. */
static bool run_sensors(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    static const struct {
        const RwSensor *sensor;
        const char *files[6];
    } kinds[] = {
        {&rw_sensor_pressure, {"proc/pressure/cpu", "proc/pressure/memory"}},
        {&rw_sensor_frequency, {"sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq"}},
        {&rw_sensor_resctrl,
         {RESCTRL "/info/L3_MON/mon_features", "sys/devices/system/cpu/cpu0/cache/index3/id",
          RESCTRL "/mon_data/mon_L3_00/mbm_total_bytes", RESCTRL "/mon_groups/theirs/cpus_list"}},
        {&rw_sensor_powercap,
         {PACKAGE, ZONE "/name", ZONE "/energy_uj", ZONE "/max_energy_range_uj"}},
        {&rw_sensor_hwmon, {PACKAGE, MONITOR "/power1_oem_info", MONITOR "/power1_average"}},
    };
    size_t kind = (size_t)(guchar)(*input->text - '0') % G_N_ELEMENTS(kinds);
    g_autoptr(TestRig) rig = test_rig_new(kinds[kind].sensor, "package:1 core:1 pu:1");
    g_auto(GStrv) lines = g_strsplit(input->text, "\n", -1);
    for (guint i = 1; i < g_strv_length(lines) && kinds[kind].files[i - 1] != NULL; i++)
        test_rig_put(rig, lines[i], "%s", kinds[kind].files[i - 1]);
    test_rig_read(rig, 1);
    /* An energy counter is found, but stands still. */
    return test_rig_read(rig, 1) || rw_error_code(rig->absence) != RW_ERROR_NOT_FOUND;
}

/* It agrees with the coordinator's reading of each list that is sound. */
static bool run_map(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    g_autofree char *text = g_strdup(input->text);
    RwMap map = rw_map_parse(text);
    free(map.slots);
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(strrchr(input->text, ' ') ?: "", NULL);
    if (cpus == NULL || hwloc_bitmap_iszero(cpus))
        return false;
    g_autofree char *list = rw_cpuset_format(cpus);
    g_autofree char *line = g_strdup_printf("7 %s 0\n", list);
    map = rw_map_parse(line);
    g_assert_true(map.count == 1 && map.slots->rank == 7);
    for (size_t cpu = 0; cpu < sizeof(RwMask) * CHAR_BIT; cpu++)
        if (!CPU_ISSET_S(cpu, sizeof(RwMask), map.slots->cpus.bits) !=
            !hwloc_bitmap_isset(cpus, cpu))
            g_error("CPU %zu of %s", cpu, list);
    free(map.slots);
    return true;
}

static bool run_journal(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    const Rw__Journal *kept = input->message;
    RwJournal *journal = rw_journal_open(fuzz_as_file(input));
    RW_EACH_FIELD (Rw__Original, original, kept, originals) {
        Rw__Original *entry = rw_journal_entry(journal, original->key);
        rw_original_set(entry, RW_CPUS, "0");
        g_assert_cmpstr(rw_original_get(entry, RW_CPUS), ==, "0");
        fuzz_check_reply(entry);
    }
    bool any = rw_journal_has_changes(journal);
    rw_journal_free(journal);
    g_assert_true(any == (kept->n_originals > 0));
    return any;
}

static GBytes *encode_nri(const FuzzTarget *target, const char *seed)
{
    g_autoptr(GBytes) payload = fuzz_pack_seed(target->type, seed);
    Nri__Request request = NRI__REQUEST__INIT;
    request.method = "CreateContainer";
    request.payload.data = (uint8_t *)g_bytes_get_data(payload, &request.payload.len);
    GByteArray *bytes = g_bytes_unref_to_array(rw_message_pack(&request));
    uint32_t headers[] = {g_htonl(1), g_htonl(bytes->len + 10), g_htonl(bytes->len), g_htonl(1)};
    g_byte_array_prepend(bytes, (const guint8[]){1, 0}, 2);
    g_byte_array_prepend(bytes, (const guint8 *)headers, sizeof headers);
    return g_byte_array_free_to_bytes(bytes);
}

static const Rw__Task__Pod *on_creating(const RwNriContainer *container, void *asked)
{
    static const Rw__Task__Pod pod = RW__TASK__POD__INIT;
    g_assert_cmpint(container->quota, >=, 0);
    *(bool *)asked = true;
    return &pod;
}

static void on_starting(void *asked G_GNUC_UNUSED)
{
}

static bool run_nri(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    static const RwNriHandler handler = {on_creating, on_starting};
    g_autofree char *folder = g_dir_make_tmp("rankwise-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "nri.sock", NULL);
    rw_autofd int listener = rw_socket_listen(path, NULL);
    bool asked = false;
    RwNri *nri = rw_nri_new(path, &handler, &asked);
    rw_nri_connect(nri);
    int runtime = accept(listener, NULL, NULL);
    g_assert_true(rw_write_all(runtime, input->text, input->size));
    shutdown(runtime, SHUT_RDWR);
    fuzz_settle();
    rw_nri_free(nri);
    close(runtime);
    rw_remove_tree(folder);
    return asked;
}

const FuzzTarget fuzz_node[] = {
    {"pcm", run_pcm,
     SEEDS(
         ",,SKT0,SKT0,SKT1,SKT1,System\nDate,Time,Mem Read (MB/s),Mem Write (MB/s),"
         "Mem Read (MB/s),Mem Write (MB/s),Read\n2024-01-01,10:00:00,1.5,0.7,\"2\",3,9\n",
         ";;SKT0;SKT0;\nDate;Time;Mem Read (MB/s);Mem Write (MB/s);\n2024-01-01;10:00;1,5;0,7;\n")},
    {"monitoring", run_monitoring,
     SEEDS("# POINT TO POINT\nE\t0\t1\t64 bytes\t2 msgs sent\nI\t2\t0\t8 bytes\t1 msgs\n# OSC\n")},
    {"sensors", run_sensors,
     SEEDS("0\nsome avg10=50.00 avg60=1.00\nsome avg10=0.25", "1\n2400000",
           "2\nmbm_total_bytes\n0\n1000000\n0", "3\n0\n0\npackage-0\n5000000\n262143328850",
           "4\n0\n0\nGrace Power Socket 0\n90000000")},
    {"shim-map", run_map, SEEDS("0 0,48 0\n1 1-3 0;2 4 0-1,8191")},
    {"journal", run_journal,
     SEEDS("{'originals':[{'key':'k','cpus':'0-3','quota':5},{'mems':''}]}"), &fuzz_message,
     &rw__journal__descriptor},
    {"nri", run_nri,
     SEEDS("{'pod':{'uid':'u'},'container':{'id':'i','environment':['NVIDIA_VISIBLE_DEVICES=0'],"
           "'system':{'resources':{'cpu':{'quota':{'value':5}}}}}}"),
     &(const FuzzForm){encode_nri}, &nri__creation__descriptor},
    {NULL},
};
