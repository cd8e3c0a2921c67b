#include "coordinator/core/job/twins.h"

typedef struct {
    Rw__Pods *pods;
    size_t users;
} Kind;

static GHashTable *kinds; /* packed -> Kind */

static void kind_free(gpointer kind)
{
    rw_message_free(((Kind *)kind)->pods);
    g_free(kind);
}

Rw__Pods *rw_twins_adopt(Rw__Pods *pods)
{
    if (pods == NULL)
        return NULL;
    if (kinds == NULL)
        kinds = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                      kind_free);
    g_autoptr(GBytes) packed = rw_message_pack(pods);
    Kind *kind = g_hash_table_lookup(kinds, packed);
    if (kind == NULL) {
        kind = g_memdup2(&(Kind){pods}, sizeof *kind);
        g_hash_table_insert(kinds, g_steal_pointer(&packed), kind);
    } else {
        rw_message_free(pods);
    }
    kind->users++;
    return kind->pods;
}

void rw_twins_release(Rw__Pods *pods)
{
    if (pods == NULL)
        return;
    g_autoptr(GBytes) packed = rw_message_pack(pods);
    if (--((Kind *)g_hash_table_lookup(kinds, packed))->users == 0)
        g_hash_table_remove(kinds, packed);
}
