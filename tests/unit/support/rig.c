#include "tests/unit/support/rig.h"

#include "agent/sensors/hardware.h"
#include "common/file.h"

TestRig *test_rig_new(const RwSensor *sensor, const char *description)
{
    RwTopology *topology = rw_topology_from_synthetic(description, NULL);
    TestRig *rig = g_new(TestRig, 1);
    *rig = (TestRig){sensor,
                     g_malloc0(sensor->state_size),
                     {topology, g_dir_make_tmp("rankwise-XXXXXX", NULL), NULL, RW_NEW(survey)},
                     RW_NEW(sample),
                     RW_NEW(report)};
    rig->host.survey->hardware = rw_hardware_describe(topology);
    RW_EACH_CORE (core, topology)
        RW_APPEND(rig->sample, cores, RW_NEW(sample__core));
    return rig;
}

void test_rig_free(TestRig *rig)
{
    if (rig->sensor->clear != NULL)
        rig->sensor->clear(rig->state);
    rw_remove_tree(rig->host.root);
    hwloc_topology_destroy(rig->host.topology);
    rw_message_free(rig->host.survey);
    rw_message_free(rig->sample);
    rw_message_free(rig->tasks);
    g_clear_error(&rig->absence);
    g_free((char *)rig->host.root);
    g_free(rig->state);
    g_free(rig);
}

void test_rig_put(const TestRig *rig, const char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *path = g_build_filename(rig->host.root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_true(rw_make_folder(folder, NULL));
    unlink(path);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0700, NULL));
}

bool test_rig_read(TestRig *rig, double seconds)
{
    g_autoptr(RwBandwidth) bandwidth = rw_bandwidth_new(rig->host.topology, rig->sample);
    RW_REPLACE(rig->sample->readings, RW_NEW(readings));
    g_clear_error(&rig->absence);
    bool present = rig->sensor->read(rig->state, &rig->host,
                                     &(RwInterval){seconds, rig->tasks, rig->sample, bandwidth},
                                     &rig->absence);
    g_assert_true(present == (rig->absence == NULL));
    rw_bandwidth_report(bandwidth, rig->sample->readings);
    return present;
}

bool test_rig_is_absent(TestRig *rig, double seconds, const char *pattern)
{
    if (test_rig_read(rig, seconds))
        return false;
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "");
    return g_pattern_match_simple(pattern, rig->absence->message);
}

const char *test_rig_bandwidth(const TestRig *rig)
{
    g_autoptr(GString) text = g_string_new(NULL);
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, rig->sample->readings, bandwidth)
        g_string_append_printf(text, "%s%u:%.1f+%.1f", text->len ? " " : "", used->numa_node,
                               used->own_gbs, used->others_gbs);
    return g_intern_string(text->str);
}
