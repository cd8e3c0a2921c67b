#include "coordinator/kube/lease.h"

#include <signal.h>

#include "coordinator/kube/objects.h"

#define LEASES RW_KIND("/apis/coordination.k8s.io/v1", "leases")
#define NAME "rankwise-coordinator"
#define EPOCH RW_PREFIX "epoch"

static uint64_t epoch_of(const json_t *lease)
{
    return g_ascii_strtoull(RW_NOTE_OF(lease, EPOCH), NULL, 10);
}

static void on_changed(json_t *before G_GNUC_UNUSED, json_t *after, void *own_epoch)
{
    if (epoch_of(after) <= *(const uint64_t *)own_epoch)
        return;
    g_message("%s has replaced this coordinator", RW_TEXT_AT(after, "spec", "holderIdentity"));
    raise(SIGTERM);
}

RwKubeWatch *rw_lease_take(RwKube *kube, uint64_t *epoch, GError **error)
{
    static const RwKubeWatchHandler handler = {on_changed};
    g_autofree char *collection = rw_kube_path(LEASES, rw_kube_namespace(kube), NULL);
    g_autofree char *path = rw_kube_path(LEASES, rw_kube_namespace(kube), NAME);
    g_autofree char *watched =
        g_strconcat(collection, "?fieldSelector=metadata.name%3D" NAME, NULL);
    g_autoptr(json_t) old = rw_kube_call_sync(kube, RW_KUBE_GET, path, NULL, NULL);

    /* The version, or its absence, makes the write fail if what was read is not what is there. */
    *epoch = MAX(*epoch, epoch_of(old) + 1);
    g_autoptr(json_t) lease = json_pack(
        "{s{ss sO* s{so}} s{ss}}", "metadata", "name", NAME, "resourceVersion",
        RW_AT(old, "metadata", "resourceVersion"), "annotations", EPOCH,
        json_sprintf("%" G_GUINT64_FORMAT, *epoch), "spec", "holderIdentity", g_get_host_name());
    g_autoptr(json_t) stored =
        rw_kube_call_sync(kube, old != NULL ? RW_KUBE_REPLACE : RW_KUBE_CREATE,
                          old != NULL ? path : collection, lease, error);
    if (stored == NULL) {
        g_prefix_error(error, "cannot take the Lease " NAME ": ");
        return NULL;
    }
    return rw_kube_watch_new(kube, watched, &handler, epoch);
}
