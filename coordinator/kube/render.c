#include "coordinator/kube/render.h"

#include <math.h>

#include "coordinator/core/pods/workers.h"
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/wiring.h"

static const RwSeat NO_SEAT = {0};

uint32_t rw_render_count_workers(const RwRender *render)
{
    const RwSpec *spec = render->spec;
    if (render->seats != NULL && spec->worker != NULL)
        return render->seats->len - spec->launcher_is_worker;
    return spec->sized ? 0 : spec->workers;
}

static const RwSeat *seat_at(const RwRender *render, uint32_t index)
{
    return render->seats != NULL ? &g_array_index(render->seats, RwSeat, index) : &NO_SEAT;
}

static const RwSeat *seat_of_worker(const RwRender *render, uint32_t index)
{
    return seat_at(render, index + render->spec->launcher_is_worker);
}

static uint32_t ranks_of(const RwRender *render, const RwSeat *seat)
{
    return seat->ranks ?: render->spec->sized ? 1 : render->spec->slots;
}

static RwJobBinding binding_of(const RwRender *render)
{
    const RwSpec *spec = render->spec;
    return (RwJobBinding){render->shim, spec->implementation, RW_HOSTFILE,
                          spec->worker != NULL ? (unsigned)ceil(spec->start_seconds) : 0};
}

char *rw_render_worker_name(const RwSpec *spec, uint32_t index)
{
    return g_strdup_printf("%s-worker-%u", spec->name, index);
}

char *rw_render_launcher_name(const char *mpijob)
{
    return g_strconcat(mpijob, "-launcher", NULL);
}

json_t *rw_render_owners(const RwSpec *spec)
{
    return json_pack("[{ss ss ss ss sb sb}]", "apiVersion", "kubeflow.org/v2beta1", "kind",
                     "MPIJob", "name", spec->name, "uid", spec->uid, "controller", true,
                     "blockOwnerDeletion", true);
}

/* Takes `body`, the object's other members. */
static json_t *make_object(const RwSpec *spec, const char *suffix, json_t *body)
{
    json_object_set_new(body, "metadata",
                        json_pack("{so ss s{ss ss} so}", "name",
                                  json_sprintf("%s%s", spec->name, suffix), "namespace",
                                  spec->space, "labels", "app", spec->name, RW_LABEL_MPIJOB,
                                  spec->uid, "ownerReferences", rw_render_owners(spec)));
    return body;
}

/* Names are published before pods are ready, since mpirun's daemons look up the launcher's. */
json_t *rw_render_service(const RwSpec *spec)
{
    return make_object(spec, "",
                       json_pack("{s{ss sb s{ss ss}}}", "spec", "clusterIP", "None",
                                 "publishNotReadyAddresses", true, "selector", RW_LABEL_OPERATOR,
                                 "mpi-operator", RW_LABEL_JOB_NAME, spec->name));
}

json_t *rw_render_secret(const RwSpec *spec)
{
    return make_object(spec, "-ssh", json_pack("{ss}", "type", "kubernetes.io/ssh-auth"));
}

static void add_host(GString *text, const RwRender *render, const char *pod)
{
    g_string_append_printf(text, "%s.%s.%s.svc", pod, render->spec->name, render->spec->space);
    if (render->domain != NULL)
        g_string_append_printf(text, ".%s", render->domain);
}

static void add_host_line(GString *text, const RwRender *render, const char *pod,
                          const RwSeat *seat)
{
    RwJobBinding binding = binding_of(render);
    RwPodPlan plan = rw_seat_plan(seat, render->cluster);
    g_autofree char *suffix = rw_binding_host_suffix(&binding, &plan);
    bool is_hydra = !g_str_equal(binding.implementation, "OpenMPI");
    /* Hydra knows its own host by the plain name alone, and would ssh to any other. */
    if (is_hydra && g_str_has_suffix(pod, "-launcher"))
        g_string_append(text, pod);
    else
        add_host(text, render, pod);
    g_string_append_printf(text, "%s%u%s\n", is_hydra ? ":" : " slots=", ranks_of(render, seat),
                           suffix);
}

static json_t *make_hostfile(const RwRender *render, const char *launcher)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (render->spec->launcher_is_worker)
        add_host_line(text, render, launcher, seat_at(render, 0));
    for (uint32_t i = 0; i < rw_render_count_workers(render); i++) {
        g_autofree char *name = rw_render_worker_name(render->spec, i);
        add_host_line(text, render, name, seat_of_worker(render, i));
    }
    return json_string(text->str);
}

static void add_echo(GString *text, const RwRender *render, const char *pod)
{
    add_host(g_string_append(text, "echo "), render, pod);
    g_string_append_c(text, '\n');
}

static json_t *make_discovery(const RwRender *render, const char *launcher, const GPtrArray *pods)
{
    g_autoptr(GString) text = g_string_new("#!/bin/sh\n");
    if (render->spec->launcher_is_worker)
        add_echo(text, render, launcher);
    RW_EACH (json_t, pod, pods)
        if (!rw_pod_is_launcher(pod) && rw_pod_is(pod, "Running"))
            add_echo(text, render, RW_NAME_OF(pod));
    return json_string(text->str);
}

json_t *rw_render_config_map(const RwRender *render, const GPtrArray *pods)
{
    g_autofree char *launcher = rw_render_launcher_name(render->spec->name);
    return make_object(render->spec, "-config",
                       json_pack("{s{so so}}", "data", "hostfile", make_hostfile(render, launcher),
                                 "discover_hosts.sh", make_discovery(render, launcher, pods)));
}

static int64_t count_threads(const RwRender *render, const RwSeat *seat)
{
    return seat->ranks > 0 ? rw_seat_threads(seat) : MAX(render->spec->request->cores_per_rank, 1);
}

/* The template describes `slots` ranks. */
static void resize(json_t *pod, const RwRender *render, const RwSeat *seat, const char *side)
{
    json_t *quantities = rw_json_object_in(rw_json_object_in(rw_pod_main(pod), "resources"), side);
    g_autoptr(json_t) amounts = rw_spec_amounts_per_slots(render->spec, side);
    RW_EACH_KEY (name, amounts) {
        double all = (double)rw_amount(amounts, name) * ranks_of(render, seat);
        json_object_set_new(quantities, name,
                            rw_amount_format(name, (int64_t)ceil(all / render->spec->slots)));
    }
    json_object_set_new(quantities, "cpu",
                        rw_amount_format("cpu", 1000 * count_threads(render, seat)));
}

/* A pod with a node's name would go past kube-scheduler, and fail if there is no room. */
static void turn_name_into_affinity(json_t *pod)
{
    const char *node = RW_TEXT_AT(pod, "spec", "nodeName");
    if (*node != '\0')
        rw_pod_require_node(pod, node);
    json_object_del(RW_AT(pod, "spec"), "nodeName");
}

static void set_network(json_t *fields, const RwRender *render, const char *host)
{
    const RwSpec *spec = render->spec;
    json_object_set_new(fields, "hostname", json_string(host));
    json_object_set_new(fields, "subdomain", json_string(spec->name));
    if (json_is_true(RW_AT(fields, "hostNetwork")))
        json_object_set_new(fields, "dnsPolicy", json_string("ClusterFirstWithHostNet"));
    /* Intel MPI and MPICH call each other by short names. */
    json_array_append_new(
        rw_json_array_in(rw_json_object_in(fields, "dnsConfig"), "searches"),
        json_sprintf("%s.%s.svc.%s", spec->name, spec->space, render->domain ?: "cluster.local"));
}

/* `index` is -1 for a launcher that is no worker. */
static json_t *make_pod(const RwRender *render, const char *role, const char *host, int index)
{
    const RwSpec *spec = render->spec;
    bool launches = g_str_equal(role, "launcher");
    const json_t *replica = launches ? spec->launcher : spec->worker;
    const json_t *metadata = RW_AT(replica, "template", "metadata");
    json_t *pod = json_pack("{s{ss so* so*} so}", "metadata", "namespace", spec->space, "labels",
                            json_deep_copy(RW_AT(metadata, "labels")), "annotations",
                            json_deep_copy(RW_AT(metadata, "annotations")), "spec",
                            json_deep_copy(RW_AT(replica, "template", "spec")));
    g_autofree char *number = g_strdup_printf("%d", index);
    rw_object_mark(pod, "labels", RW_LABEL_OPERATOR, "mpi-operator");
    rw_object_mark(pod, "labels", RW_LABEL_JOB_NAME, spec->name);
    rw_object_mark(pod, "labels", RW_LABEL_ROLE, role);
    rw_object_mark(pod, "labels", RW_LABEL_MPIJOB, spec->uid);
    if (index >= 0)
        rw_object_mark(pod, "labels", RW_LABEL_INDEX, number);

    const char *policy = RW_TEXT_AT(replica, "restartPolicy");
    json_object_set_new(RW_AT(pod, "spec"), "restartPolicy",
                        json_string(*policy != '\0' ? policy
                                    : launches      ? "OnFailure"
                                                    : "Never"));
    set_network(RW_AT(pod, "spec"), render, host);
    turn_name_into_affinity(pod);
    rw_pod_lift_gate(pod);
    return pod;
}

static void take_seat(json_t *pod, const RwRender *render, const RwSeat *seat, bool has_ranks)
{
    if (render->spec->sized && has_ranks) {
        resize(pod, render, seat, "requests");
        resize(pod, render, seat, "limits");
    }
    if (render->job != NULL)
        rw_seat_assign(seat, render->job, render->seal_key, pod);
}

json_t *rw_render_worker(const RwRender *render, uint32_t index)
{
    const RwSpec *spec = render->spec;
    const RwSeat *seat = seat_of_worker(render, index);
    RwJobBinding binding = binding_of(render);
    RwPodPlan plan = rw_seat_plan(seat, render->cluster);
    g_autofree char *name = rw_render_worker_name(spec, index);
    json_t *pod = make_pod(render, "worker", name, (int)index + spec->launcher_is_worker);
    json_object_set_new(RW_AT(pod, "metadata"), "name", json_string(name));
    json_object_set_new(RW_AT(pod, "metadata"), "ownerReferences", rw_render_owners(spec));
    take_seat(pod, render, seat, true);
    rw_wire_worker(pod, spec, ranks_of(render, seat));
    rw_binding_add_to_worker(pod, &binding, &plan);
    if (index == 0 && rw_spec_has_steward(spec))
        rw_binding_add_steward(pod);
    return pod;
}

json_t *rw_render_launcher_pod(const RwRender *render)
{
    const RwSpec *spec = render->spec;
    RwSeat seat = rw_spec_seats_launcher(spec) ? *seat_at(render, 0)
                  : render->job != NULL        ? rw_seat_of_launcher(render->job)
                                               : NO_SEAT;
    RwJobBinding binding = binding_of(render);
    RwPodPlan plan = rw_seat_plan(&seat, render->cluster);
    g_autofree char *name = rw_render_launcher_name(spec->name);
    json_t *pod = make_pod(render, "launcher", name, spec->launcher_is_worker ? 0 : -1);
    take_seat(pod, render, &seat, spec->launcher_is_worker);
    rw_wire_launcher(pod, spec, seat.ranks, render->job != NULL ? render->job->record->ranks : 0);
    if (render->job != NULL && rw_seat_plan(seat_at(render, 0), render->cluster).n_bindings > 0)
        rw_wire_threads(pod, spec, rw_job_request(render->job)->cores_per_rank);
    rw_binding_add_to_launcher(pod, &binding, &plan);
    if (rw_spec_has_steward(spec))
        rw_wire_for_resizing(pod, spec, render->has_saved);
    return pod;
}

json_t *rw_render_launcher(const RwRender *render)
{
    static const char *const policies[] = {"ttlSecondsAfterFinished", "activeDeadlineSeconds",
                                           "backoffLimit"};
    json_t *pod = rw_render_launcher_pod(render);
    json_object_del(RW_AT(pod, "metadata"), "namespace");
    json_t *fields = json_pack("{so ss sb}", "template", pod, "podReplacementPolicy", "Failed",
                               "suspend", render->job == NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++)
        json_object_set(fields, policies[i], RW_AT(render->spec->run_policy, policies[i]));
    return make_object(render->spec, "-launcher", json_pack("{so}", "spec", fields));
}

static void add_new_places(GString *text, const RwRender *render)
{
    g_autoptr(GArray) seats = rw_seats_in(render->job, render->job->record->offer);
    for (guint i = 0; i < seats->len; i++) {
        RwPodPlan plan = rw_seat_plan(&g_array_index(seats, RwSeat, i), render->cluster);
        rw_binding_format_map(&plan, ';', text);
    }
    g_string_append(text, ";\n"); /* a word that is never empty */
    for (guint i = 0; i < seats->len; i++) {
        g_autofree char *name = rw_render_worker_name(render->spec, i);
        add_host(text, render, name);
        g_string_append_printf(text, " %u\n", g_array_index(seats, RwSeat, i).ranks);
    }
}

char *rw_render_offer(const RwRender *render, uint64_t id, double deadline)
{
    const Rw__Job *record = render->job->record;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" G_GUINT64_FORMAT " %u %.0f\n", id, record->offer->ranks,
                    ceil(deadline));
    if (rw_workers_stay(record->request))
        add_new_places(text, render);
    return g_string_free(text, FALSE);
}

json_t *rw_render_new_notes(const RwRender *render, const json_t *pod)
{
    RwSeat seat = rw_pod_is_launcher(pod) ? rw_seat_of_launcher(render->job)
                                          : rw_seat_of_pod(render->job, pod);
    if (seat.share == NULL || rw_cluster_find(render->cluster, seat.share->node) == NULL)
        return NULL;
    g_autoptr(json_t) patch = json_object();
    RwPodPlan plan = rw_seat_plan(&seat, render->cluster);
    rw_seat_note(&seat, render->job, render->seal_key, patch);
    rw_binding_annotate(patch, &plan);
    bool same =
        g_str_equal(RW_NOTE_OF(patch, RW_NOTE_ALLOCATION), RW_NOTE_OF(pod, RW_NOTE_ALLOCATION));
    return same ? NULL : g_steal_pointer(&patch);
}
