#include "coordinator/kube/spec.h"

#include "common/array.h"
#include "common/error.h"
#include "common/options.h"
#include "common/units.h"
#include "coordinator/kube/amounts.h"

enum {
    START_SECONDS = 300,
    MAX_WORKERS = 10000, /* the host file must fit a ConfigMap */
    MAX_LABEL_BYTES = 63,
};

#define REPLICAS "spec.mpiReplicaSpecs."
#define ONE_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `path` leads to `parent`, for messages. The first choice is the default. */
static bool read_choice(const json_t *parent, const char *path, const char *key,
                        const char *const *choices, const char **choice, GError **error)
{
    *choice = *RW_TEXT_AT(parent, key) != '\0' ? RW_TEXT_AT(parent, key) : choices[0];
    if (g_strv_contains(choices, *choice))
        return true;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return rw_fail(error, RW_ERROR_INVALID, "%s%s: '%s' is not one of %s", path, key, *choice,
                   list);
}

static bool check_number(const json_t *parent, const char *path, const char *key, int64_t least,
                         int64_t most, GError **error)
{
    const json_t *number = RW_AT(parent, key);
    int64_t value = json_integer_value(number);
    if (number == NULL || (json_is_integer(number) && value >= least && value <= most))
        return true;
    if (least == most)
        return rw_fail(error, RW_ERROR_INVALID, "%s%s: must be %d", path, key, (int)least);
    return rw_fail(error, RW_ERROR_INVALID, "%s%s: must be a whole number from %d to %d", path, key,
                   (int)least, (int)most);
}

static bool check_quantities(json_t *quantities, const char *path, const char *side, GError **error)
{
    RW_EACH_KEY (name, quantities)
        if (rw_amount_parse(name, RW_AT(quantities, name)) < 0)
            return rw_fail(error, RW_ERROR_INVALID,
                           "%stemplate.spec.containers[0].resources.%s.%s: not a quantity", path,
                           side, name);
    return true;
}

static bool check_replica(const json_t *replica, const char *path, int64_t most, GError **error)
{
    const char *policy;
    const json_t *main = rw_pod_main(RW_AT(replica, "template"));
    if (!json_is_object(main))
        return rw_fail(error, RW_ERROR_INVALID, "%stemplate.spec.containers: one is required",
                       path);
    return check_number(replica, path, "replicas", 1, most, error) &&
           read_choice(replica, path, "restartPolicy", ONE_OF("Never", "OnFailure"), &policy,
                       error) &&
           check_quantities(RW_AT(main, "resources", "requests"), path, "requests", error) &&
           check_quantities(RW_AT(main, "resources", "limits"), path, "limits", error);
}

static bool read_replicas(RwSpec *spec, GError **error)
{
    json_t *replicas = RW_AT(spec->object, "spec", "mpiReplicaSpecs");
    RW_EACH_KEY (role, replicas)
        if (!g_strv_contains(ONE_OF("Launcher", "Worker"), role))
            return rw_fail(error, RW_ERROR_INVALID, REPLICAS "%s: not Launcher or Worker", role);
    if (spec->launcher == NULL)
        return rw_fail(error, RW_ERROR_INVALID, REPLICAS "Launcher: required");
    if (!check_replica(spec->launcher, REPLICAS "Launcher.", 1, error))
        return false;
    if (spec->worker == NULL)
        return true;
    if (!check_replica(spec->worker, REPLICAS "Worker.", MAX_WORKERS, error))
        return false;
    spec->workers = (uint32_t)json_integer_value(RW_AT(spec->worker, "replicas"));
    return spec->workers > 0 || spec->sized ||
           rw_fail(error, RW_ERROR_INVALID,
                   REPLICAS "Worker.replicas: required, unless " RW_PREFIX "ranks is given");
}

static bool read_policies(RwSpec *spec, GError **error)
{
    const json_t *fields = RW_AT(spec->object, "spec"), *run = spec->run_policy;
    const char *path = "spec.runPolicy.", *creation;
    if (!read_choice(run, path, "cleanPodPolicy", ONE_OF("None", "Running", "All"),
                     &spec->clean_policy, error) ||
        !read_choice(fields, "spec.", "mpiImplementation", ONE_OF("OpenMPI", "Intel", "MPICH"),
                     &spec->implementation, error) ||
        !read_choice(fields, "spec.", "launcherCreationPolicy",
                     ONE_OF("AtStartup", "WaitForWorkersReady"), &creation, error) ||
        !check_number(fields, "spec.", "slotsPerWorker", 0, RW_MAX_CORES_PER_RANK, error))
        return false;
    spec->waits_for_workers = !g_str_equal(creation, "AtStartup");
    spec->slots = (uint32_t)json_integer_value(RW_AT(fields, "slotsPerWorker")) ?: 1;
    return check_number(run, path, "ttlSecondsAfterFinished", 0, INT32_MAX, error) &&
           check_number(run, path, "activeDeadlineSeconds", 0, INT32_MAX, error) &&
           check_number(run, path, "backoffLimit", 0, INT32_MAX, error);
}

static bool is_option(const char *name)
{
    for (const RwRequestOption *option = rw_request_options; option->name != NULL; option++)
        if (g_str_equal(option->name, name))
            return true;
    return false;
}

static const char *without_prefix(const char *key)
{
    return g_str_has_prefix(key, RW_PREFIX) ? key + strlen(RW_PREFIX) : NULL;
}

/* The app is the image, and its input is what is run there. */
static void name_app(Rw__Request *request, const json_t *pod)
{
    const json_t *main = rw_pod_main(pod);
    const char *image = RW_TEXT_AT(main, "image"), *slash = strrchr(image, '/');
    const char *name = slash != NULL ? slash + 1 : image;
    g_autoptr(json_t) input = json_pack("[s O? O? O?]", image, RW_AT(main, "command"),
                                        RW_AT(main, "args"), RW_AT(main, "env"));
    rw_take_string(&request->app, g_strndup(name, strcspn(name, ":@")));
    rw_take_string(&request->input, rw_json_digest(input));
}

static bool read_option(Rw__Request *request, const char *name, const char *text, GError **error)
{
    if (g_str_equal(name, "record-traffic"))
        return rw_fail(error, RW_ERROR_INVALID, "traffic is recorded on one machine only");
    return rw_request_set_option(request, name, text, error);
}

bool rw_spec_read_options(const json_t *object, const json_t *pod, Rw__Request *request,
                          GError **error)
{
    name_app(request, pod);
    json_t *annotations = RW_AT(object, "metadata", "annotations");
    RW_EACH_KEY (key, annotations) {
        const char *name = without_prefix(key);
        if (name != NULL && is_option(name) &&
            !read_option(request, name, RW_TEXT_AT(annotations, key), error))
            return rw_fail_within(error, "metadata.annotations[%s]: ", key);
    }
    return true;
}

static bool read_index(RwSpec *spec, const char *text, GError **error)
{
    guint64 index;
    if (!g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, &index, error))
        return false;
    rw_array_make_member(spec->request, NULL, (uint32_t)index);
    return true;
}

static bool read_own_annotation(RwSpec *spec, const char *name, const char *text, GError **error)
{
    if (g_str_equal(name, "array"))
        return (spec->indexes = rw_array_parse(text, &spec->request->batch_limit, error)) != NULL;
    if (g_str_equal(name, "array-index"))
        return read_index(spec, text, error);
    if (g_str_equal(name, "start-timeout")) {
        spec->start_seconds = 0; /* not to wait */
        return g_str_equal(text, "0") || rw_parse_duration(text, &spec->start_seconds, error);
    }
    if (g_str_equal(name, "delete-after"))
        return rw_parse_duration(text, &spec->kept_seconds, error);
    if (g_str_equal(name, "shm-size"))
        return rw_parse_bytes(text, &spec->shm_bytes, error);
    if (g_str_equal(name, "cores-per-rank") && !spec->sized)
        return rw_fail(error, RW_ERROR_INVALID,
                       "needs " RW_PREFIX "ranks; fixed workers get the cores that they request");
    if (g_str_equal(name, "resizable") && !spec->sized)
        return rw_fail(error, RW_ERROR_INVALID, "needs " RW_PREFIX "ranks, with a range");
    return is_option(name) || rw_fail(error, RW_ERROR_INVALID, "no such option");
}

static bool read_annotations(RwSpec *spec, GError **error)
{
    json_t *annotations = RW_AT(spec->object, "metadata", "annotations");
    RW_EACH_KEY (key, annotations) {
        const char *name = without_prefix(key);
        if (name != NULL && !read_own_annotation(spec, name, RW_TEXT_AT(annotations, key), error))
            return rw_fail_within(error, "metadata.annotations[%s]: ", key);
    }
    return rw_spec_read_options(spec->object, RW_AT(spec->launcher, "template"), spec->request,
                                error);
}

static bool check_sizing(const RwSpec *spec, GError **error)
{
    if (!spec->sized)
        return (spec->workers + 1) * spec->slots <= RW_MAX_RANKS ||
               rw_fail(error, RW_ERROR_INVALID, "spec.slotsPerWorker: makes over %d ranks",
                       RW_MAX_RANKS);
    if (spec->worker == NULL)
        return rw_fail(error, RW_ERROR_INVALID, REPLICAS "Worker: required by " RW_PREFIX "ranks");
    return RW_AT(spec->worker, "template", "spec", "resources") == NULL ||
           rw_fail(error, RW_ERROR_INVALID,
                   REPLICAS "Worker.template.spec.resources: would cap the workers that " RW_PREFIX
                            "ranks sizes; state resources on the container");
}

/* It names a Service, and with a suffix each pod's host. */
static bool check_name(const RwSpec *spec, GError **error)
{
    uint32_t most = spec->sized ? MIN(spec->request->max_ranks, MAX_WORKERS) : spec->workers;
    const GArray *indexes = spec->indexes;
    g_autofree char *member =
        indexes != NULL ? g_strdup_printf("-%u", g_array_index(indexes, uint32_t, indexes->len - 1))
                        : NULL;
    g_autofree char *host =
        g_strdup_printf("%s%s-worker-%u", spec->name, member ?: "", MAX(most, 1) - 1);
    if (g_ascii_islower(*host) && strchr(host, '.') == NULL && strlen(host) <= MAX_LABEL_BYTES)
        return true;
    return rw_fail(error, RW_ERROR_INVALID,
                   "metadata.name: the host name '%s' must start with a letter, and have no dot "
                   "and at most %d characters",
                   host, MAX_LABEL_BYTES);
}

RwSpec *rw_spec_new(json_t *mpijob)
{
    json_t *fields = RW_AT(mpijob, "spec");
    RwSpec *spec = g_new(RwSpec, 1);
    *spec = (RwSpec){
        .object = json_incref(mpijob),
        .name = RW_NAME_OF(mpijob),
        .space = RW_SPACE_OF(mpijob),
        .uid = RW_UID_OF(mpijob),
        .run_policy = RW_AT(fields, "runPolicy"),
        .launcher = RW_AT(fields, "mpiReplicaSpecs", "Launcher"),
        .worker = RW_AT(fields, "mpiReplicaSpecs", "Worker"),
        .launcher_is_worker = json_is_true(RW_AT(fields, "runLauncherAsWorker")),
        .suspended = json_is_true(RW_AT(fields, "runPolicy", "suspend")),
        .request = RW_NEW(request),
        .sized = RW_AT(mpijob, "metadata", "annotations", RW_PREFIX "ranks") != NULL,
        .start_seconds = START_SECONDS,
    };
    GError **error = &spec->fault;
    if (read_policies(spec, error) && read_replicas(spec, error) && read_annotations(spec, error) &&
        check_sizing(spec, error))
        check_name(spec, error);
    return spec;
}

void rw_spec_free(RwSpec *spec)
{
    g_clear_error(&spec->fault);
    g_clear_pointer(&spec->indexes, g_array_unref);
    rw_message_free(spec->request);
    json_decref(spec->object);
    g_free(spec);
}

json_t *rw_spec_amounts_per_slots(const RwSpec *spec, const char *side)
{
    json_t *amounts = rw_amounts_of_container(rw_pod_main(RW_AT(spec->worker, "template")), side);
    json_object_del(amounts, "cpu");
    if (spec->request->memory_per_rank > 0) {
        uint64_t each = MIN(spec->request->memory_per_rank, (uint64_t)INT64_MAX / RW_MAX_RANKS);
        json_object_set_new(amounts, "memory", json_integer((int64_t)(each * spec->slots)));
    }
    return amounts;
}

RwManager rw_spec_manager(const json_t *mpijob)
{
    const char *manager = RW_TEXT_AT(mpijob, "spec", "runPolicy", "managedBy");
    if (g_str_has_prefix(manager, RW_PREFIX))
        return RW_MANAGED_BY_US;
    return *manager == '\0' || g_str_equal(manager, "kubeflow.org/mpi-operator")
               ? RW_MANAGED_BY_DEFAULT
               : RW_MANAGED_BY_OTHER;
}
