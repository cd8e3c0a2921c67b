#include "coordinator/kube/seats.h"

#include "common/options.h"
#include "coordinator/core/pods/workers.h"
#include "coordinator/kube/mirror.h"
#include "coordinator/kube/seal.h"

static RwSeat seat_at(const RwJob *job, const Rw__Share *share, size_t index)
{
    return (RwSeat){share, share->bindings + index,
                    rw_job_request(job)->pods->ranks_per_worker ?: share->ranks};
}

GArray *rw_seats_list(const RwJob *job)
{
    return rw_seats_in(job, rw_record_allocation(job->record));
}

GArray *rw_seats_in(const RwJob *job, const Rw__Allocation *allocation)
{
    GArray *seats = g_array_new(FALSE, FALSE, sizeof(RwSeat));
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        for (size_t index = 0; index < share->n_bindings;) {
            RwSeat seat = seat_at(job, share, index);
            g_array_append_val(seats, seat);
            index += seat.ranks;
        }
    }
    return seats;
}

RwSeat rw_seat_of_launcher(const RwJob *job)
{
    RW_EACH_FIELD (Rw__Share, share, rw_record_allocation(job->record), shares)
        if (share->launcher)
            return (RwSeat){share};
    return (RwSeat){0};
}

/* Pods that stay are widened before a grow. Others keep their cores until they are replaced. */
static const Rw__Share *share_of_pod(const RwJob *job, const json_t *pod)
{
    const Rw__Allocation *allocation = rw_workers_stay(rw_job_request(job))
                                           ? rw_job_allocation(job)
                                           : rw_record_allocation(job->record);
    for (size_t i = 0; allocation != NULL && i < allocation->n_shares; i++)
        if (g_str_equal(allocation->shares[i]->node, rw_pod_node(pod)))
            return allocation->shares[i];
    return NULL;
}

/* Users can edit annotations, so a pod only chooses among the seats that its job really has. */
RwSeat rw_seat_of_pod(const RwJob *job, const json_t *pod)
{
    const Rw__Share *share = share_of_pod(job, pod);
    guint64 rank;
    if (share == NULL || share->ranks == 0 || *RW_NOTE_OF(pod, RW_NOTE_FIRST_RANK) == '\0')
        return (RwSeat){0};
    if (rw_job_request(job)->pods->ranks_per_worker == 0) /* a resize may have renumbered it */
        return seat_at(job, share, 0);
    if (!g_ascii_string_to_unsigned(RW_NOTE_OF(pod, RW_NOTE_FIRST_RANK), 10,
                                    share->bindings[0]->rank,
                                    share->bindings[0]->rank + share->ranks - 1, &rank, NULL))
        return (RwSeat){0};
    size_t index = rank - share->bindings[0]->rank;
    RwSeat seat = seat_at(job, share, index);
    return index % seat.ranks == 0 ? seat : (RwSeat){0};
}

static char *unite(const RwSeat *seat, size_t field)
{
    g_autoptr(RwCpuSet) all = rw_cpuset_new();
    RW_EACH_OF (Rw__Binding, binding, seat->bindings, seat->ranks) {
        g_autoptr(RwCpuSet) own = rw_cpuset_parse(G_STRUCT_MEMBER(char *, binding, field), NULL);
        hwloc_bitmap_or(all, all, own);
    }
    return rw_cpuset_format(all);
}

char *rw_seat_cpus(const RwSeat *seat)
{
    return unite(seat, offsetof(Rw__Binding, cpus));
}

char *rw_seat_mems(const RwSeat *seat)
{
    return unite(seat, offsetof(Rw__Binding, mems));
}

int64_t rw_seat_threads(const RwSeat *seat)
{
    g_autofree char *list = rw_seat_cpus(seat);
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(list, NULL);
    return hwloc_bitmap_weight(cpus);
}

RwPodPlan rw_seat_plan(const RwSeat *seat, const RwCluster *cluster)
{
    const RwNode *node = seat->ranks > 0 ? rw_cluster_find(cluster, seat->share->node) : NULL;
    if (node == NULL || seat->share->cores == 0 || node->enforcement == NULL ||
        node->enforcement->kind == RW__ENFORCEMENT__KIND__AFFINITY)
        return (RwPodPlan){0};
    return (RwPodPlan){seat->bindings, seat->ranks, node->machine->topology};
}

void rw_seat_describe(const RwSeat *seat, GString *text)
{
    uint32_t first = seat->bindings[0]->rank;
    g_string_append_printf(text, "rank%s %u", rw_plural(seat->ranks), first);
    if (seat->ranks > 1)
        g_string_append_printf(text, "-%u", first + seat->ranks - 1);
    g_string_append_printf(text, " on %s, %s", seat->share->node,
                           seat->share->cores > 0 ? "CPUs" : "shared CPUs");
    for (uint32_t i = 0; seat->share->cores > 0 && i < seat->ranks; i++)
        g_string_append_printf(text, "%s %s", i > 0 ? " |" : "", seat->bindings[i]->cpus);
}

/* The allocation, but for its shares on other nodes. */
static char *encode_part(const Rw__Allocation *allocation, const Rw__Share *share)
{
    Rw__Allocation part = *allocation;
    part.n_shares = 1;
    part.shares = (Rw__Share **)&share;
    g_autoptr(GBytes) bytes = rw_message_pack(&part);
    return g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void mark_against_eviction(json_t *pod)
{
    static const char *const marks[][2] = {
        {"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
        {"karpenter.sh/do-not-disrupt", "true"},
        {"descheduler.alpha.kubernetes.io/prefer-no-eviction", "true"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (*RW_NOTE_OF(pod, marks[i][0]) == '\0')
            rw_object_mark(pod, "annotations", marks[i][0], marks[i][1]);
}

/* An MPIJob has a UID, but a gang's name can be used again, so there the pod's own UID counts. */
static char *subject_of(const char *work, const json_t *pod)
{
    return g_strconcat(work, g_str_has_suffix(work, "/" RW_GANG_UID) ? RW_UID_OF(pod) : "", NULL);
}

void rw_seat_note(const RwSeat *seat, const RwJob *job, const char *key, json_t *pod)
{
    g_autofree char *work = rw_work_id_in_key(job->record->key);
    g_autofree char *subject = subject_of(work, pod);
    g_autofree char *part = encode_part(rw_record_allocation(job->record), seat->share);
    g_autofree char *sealed = rw_seal(key, subject, part);
    rw_object_mark(pod, "annotations", RW_NOTE_ALLOCATION, sealed);
    if (seat->ranks > 0) {
        g_autofree char *rank = g_strdup_printf("%u", seat->bindings[0]->rank);
        rw_object_mark(pod, "annotations", RW_NOTE_FIRST_RANK, rank);
    }
}

void rw_seat_assign(const RwSeat *seat, const RwJob *job, const char *key, json_t *pod)
{
    rw_object_mark(pod, "annotations", RW_NOTE_JOB_ID, job->record->id);
    mark_against_eviction(pod);
    if (seat->share == NULL)
        return;
    rw_seat_note(seat, job, key, pod);
    if (seat->ranks == 0 && rw_pod_terms(pod, "podAffinity") != NULL)
        return; /* a launcher that must follow its workers */
    rw_object_mark(pod, "annotations", RW_NOTE_NODE, seat->share->node);
    rw_pod_require_node(pod, seat->share->node);
}

static bool is_set(const char *text)
{
    g_autoptr(RwCpuSet) set = rw_cpuset_parse(text, NULL);
    return set != NULL;
}

static bool is_sound(const Rw__Share *share, uint32_t first_rank, uint32_t ranks_per_worker)
{
    RW_EACH_FIELD (Rw__Binding, binding, share, bindings)
        if (binding->rank != first_rank++ || !is_set(binding->cpus) || !is_set(binding->mems))
            return false;
    RW_EACH_FIELD (Rw__Resource, resource, share, resources)
        if (resource->amount < 0 || resource->amount > INT64_MAX / RW_MAX_RANKS * 512)
            return false;
    return share->ranks == share->n_bindings && share->ranks % (ranks_per_worker ?: 1) == 0 &&
           share->memory < RW_PLENTY && is_set(share->cpus) && is_set(share->mems);
}

static Rw__Allocation *decode_part(const json_t *pod, const char *key, const char *work)
{
    g_autofree char *subject = subject_of(work, pod);
    g_autofree char *text = rw_unseal(key, subject, RW_NOTE_OF(pod, RW_NOTE_ALLOCATION));
    if (text == NULL)
        return NULL;
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(text, &size);
    rw_auto Rw__Allocation *part = RW_UNPACK(allocation, bytes, size, NULL);
    return part != NULL && part->n_shares == 1 &&
                   g_str_equal(part->shares[0]->node, rw_pod_node(pod))
               ? g_steal_pointer(&part)
               : NULL;
}

static int by_first_rank(const void *a, const void *b)
{
    const Rw__Share *first = *(Rw__Share *const *)a, *second = *(Rw__Share *const *)b;
    if (first->n_bindings == 0 || second->n_bindings == 0)
        return (first->n_bindings == 0) - (second->n_bindings == 0);
    return first->bindings[0]->rank < second->bindings[0]->rank ? -1 : 1;
}

Rw__Allocation *rw_seats_recover(const GPtrArray *pods, const Rw__Request *request, const char *key,
                                 const char *work)
{
    rw_auto Rw__Allocation *whole = NULL;
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH (json_t, pod, pods) {
        rw_auto Rw__Allocation *part = decode_part(pod, key, work);
        if (part == NULL || !g_hash_table_add(nodes, (char *)rw_pod_node(pod)))
            continue;
        if (whole == NULL)
            whole = g_steal_pointer(&part);
        else
            RW_APPEND(whole, shares, rw_message_copy(part->shares[0]));
    }
    if (whole == NULL)
        return NULL;

    uint32_t ranks = 0;
    qsort(whole->shares, whole->n_shares, sizeof *whole->shares, by_first_rank);
    RW_EACH_FIELD (Rw__Share, share, whole, shares) {
        if (!is_sound(share, ranks, request->pods->ranks_per_worker))
            return NULL;
        ranks += share->ranks;
    }
    return ranks > 0 && ranks == whole->ranks ? g_steal_pointer(&whole) : NULL;
}
