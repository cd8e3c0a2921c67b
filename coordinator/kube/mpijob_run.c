/* An MPIJob that has its cores: its objects are made, and its pods watched as they come up. */
#include "coordinator/kube/mpijob.h"
#include "coordinator/kube/sshkey.h"
#include "coordinator/kube/status.h"
#include "coordinator/kube/writes.h"

enum {
    LAUNCHER_POD_SECONDS = 2, /* after which we ask why there is none */
    /* An object's annotations may have 256 KiB. The workers past this are found through DNS. */
    MAX_ADDRESS_BYTES = 128 << 10,
};

static bool keep_secret(RwWork *work)
{
    g_autoptr(json_t) secret = rw_render_secret(work->spec);
    if (!rw_work_has_kept(work, RW_SECRETS) &&
        !rw_work_is_writing(work, RW_SECRETS, RW_NAME_OF(secret)))
        json_object_set_new(secret, "data", rw_ssh_key_new());
    return rw_work_keep(work, RW_SECRETS, secret);
}

bool rw_mpijob_keep_supports(RwVisit *visit)
{
    g_autoptr(json_t) service = rw_render_service(visit->work->spec);
    g_autoptr(json_t) config = rw_render_config_map(&visit->render, visit->pods);
    bool has_service = rw_work_keep(visit->work, RW_SERVICES, service);
    bool has_config = rw_work_keep(visit->work, RW_CONFIG_MAPS, config);
    return keep_secret(visit->work) && has_service && has_config;
}

typedef struct {
    uint32_t count, running, ready, addressed;
    GString *addresses;
    GArray *missing; /* of their indexes */
} Workers;

static void count_worker(Workers *workers, const json_t *pod)
{
    const char *address = RW_TEXT_AT(pod, "status", "podIP");
    workers->running += rw_pod_is(pod, "Running");
    workers->ready += rw_object_condition(pod, "Ready", true) != NULL;
    workers->addressed += *address != '\0';
    if (workers->addresses->len < MAX_ADDRESS_BYTES)
        g_string_append_printf(workers->addresses, "%s %s\n", RW_NAME_OF(pod), address);
}

static void survey_workers(Workers *workers, const RwWork *work)
{
    for (uint32_t i = 0; i < workers->count; i++) {
        g_autofree char *name = rw_render_worker_name(work->spec, i);
        const json_t *pod = rw_mirror_get(work->desk->mirror, RW_MIRROR_PODS, work->space, name);
        bool is_ours = g_str_equal(RW_LABEL_OF(pod, RW_LABEL_MPIJOB), work->uid);
        if (is_ours && !rw_object_is_dying(pod))
            count_worker(workers, pod);
        else if (!is_ours && !rw_work_is_writing(work, RW_PODS, name))
            g_array_append_val(workers->missing, i);
    }
}

static bool is_idle(const json_t *launcher)
{
    return launcher != NULL &&
           *RW_NOTE_OF(RW_AT(launcher, "spec", "template"), RW_NOTE_JOB_ID) == '\0';
}

/* A pod's plan comes from its node's topology, which is not known just after a restart. */
static bool knows_nodes(RwWork *work)
{
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(work->job), shares) {
        if (rw_cluster_find(work->desk->cluster, share->node) == NULL) {
            rw_work_wake(work, 0.5);
            return false;
        }
    }
    return true;
}

static void make_pods(RwVisit *visit, const GArray *missing, bool wants_launcher)
{
    RwWork *work = visit->work;
    if (is_idle(visit->launcher))
        rw_work_delete(work, RW_JOBS, visit->launcher);
    if (!knows_nodes(work))
        return;
    bool has_supports = rw_mpijob_keep_supports(visit);
    if ((missing->len == 0 && !wants_launcher) || !rw_work_keep_shim(work) || !has_supports)
        return;
    /* First, since its pod takes one more step to come. */
    if (wants_launcher) {
        g_autoptr(json_t) launcher = rw_render_launcher(&visit->render);
        rw_work_create(work, RW_JOBS, launcher);
    }
    for (guint i = 0; i < missing->len; i++) {
        g_autoptr(json_t) pod =
            rw_render_worker(&visit->render, g_array_index(missing, uint32_t, i));
        rw_work_create(work, RW_PODS, pod);
    }
}

static void send_addresses(RwWork *work, const json_t *launcher, const char *addresses)
{
    g_autoptr(json_t) patch = json_object();
    rw_object_mark(patch, "annotations", RW_ADDRESSES_ANNOTATION, addresses);
    if (!g_str_equal(RW_NOTE_OF(launcher, RW_ADDRESSES_ANNOTATION), addresses))
        rw_work_patch(work, RW_PODS, launcher, patch);
}

static void on_events(json_t *reply, const GError *error G_GNUC_UNUSED, void *data)
{
    RwWork *work = data;
    const json_t *refusal = json_array_get(RW_AT(reply, "items"), 0);
    work->calls--;
    rw_work_touch(work);
    if (refusal != NULL && work->launcher_time > 0)
        rw_work_stumble(work, "FailedCreate", RW_TEXT_AT(refusal, "message"));
}

/* The Job controller tells of a refused pod only in an event. */
static void ask_why_no_pod(RwWork *work, const json_t *launcher)
{
    g_autofree char *events = rw_kube_path(RW_EVENTS, work->space, NULL);
    g_autofree char *path =
        g_strconcat(events, "?fieldSelector=reason%3DFailedCreate,involvedObject.uid%3D",
                    RW_UID_OF(launcher), NULL);
    work->launcher_time = rw_now();
    work->calls++;
    rw_kube_call(work->desk->kube, RW_KUBE_GET, path, NULL, on_events, work);
}

/* Returns whether a launcher's pod is running. */
static bool tend_launcher(RwVisit *visit, const Workers *workers)
{
    RwWork *work = visit->work;
    bool any = RW_AT(visit->launcher, "status", "failed") != NULL, running = false;
    RW_EACH (json_t, pod, visit->pods) {
        if (!rw_pod_is_launcher(pod))
            continue;
        any = true;
        running |= rw_pod_is(pod, "Running");
        if (workers->addressed == workers->count && rw_pod_is_live(pod))
            send_addresses(work, pod, workers->addresses->str);
    }
    if (any || visit->launcher == NULL || is_idle(visit->launcher) ||
        work->job->record->state == RW__JOB__STATE__RUNNING)
        work->launcher_time = 0;
    else if (rw_work_has_waited(work, &work->launcher_time, LAUNCHER_POD_SECONDS))
        ask_why_no_pod(work, visit->launcher);
    return running;
}

static void tend_pods(RwVisit *visit)
{
    RwWork *work = visit->work;
    uint32_t count = rw_render_count_workers(&visit->render);
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GString) addresses = g_string_new(NULL);
    Workers workers = {count, .addresses = addresses, .missing = missing};
    survey_workers(&workers, work);
    make_pods(visit, missing,
              visit->launcher == NULL &&
                  (!work->spec->waits_for_workers || workers.ready == count));
    if (tend_launcher(visit, &workers) && workers.running == count) {
        rw_status_set_running(visit->mpijob);
        rw_attempt_start(work, rw_now());
    }
}

void rw_mpijob_run(RwVisit *visit)
{
    RwWork *work = visit->work;
    g_autofree char *place = rw_attempt_explain_place(work);
    rw_status_set(visit->mpijob, "Scheduled", true, "Placed", place);
    rw_attempt_check_refusals(work, visit->pods);
    if (work->leaving || work->spec->fault != NULL)
        return;

    g_autoptr(GArray) seats = rw_seats_list(work->job);
    visit->render.job = work->job;
    visit->render.seats = seats;
    visit->render.cluster = work->desk->cluster;
    tend_pods(visit);
}
