#include "coordinator/core/pods/welcomes.h"

typedef struct {
    char *rules;
    GArray *pods; /* of uint32_t, by node */
} Kind;

struct RwWelcomes {
    GHashTable *kinds; /* by rules */
    Kind *recent[2];   /* a job's workers and its launcher */
};

static void kind_free(gpointer data)
{
    g_autofree Kind *kind = data;
    g_free(kind->rules);
    g_array_unref(kind->pods);
}

RwWelcomes *rw_welcomes_new(void)
{
    RwWelcomes *welcomes = g_new0(RwWelcomes, 1);
    welcomes->kinds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, kind_free);
    return welcomes;
}

void rw_welcomes_free(RwWelcomes *welcomes)
{
    g_hash_table_unref(welcomes->kinds);
    g_free(welcomes);
}

static Kind *find(RwWelcomes *welcomes, const char *rules)
{
    RW_EACH_OF (Kind, kind, welcomes->recent, G_N_ELEMENTS(welcomes->recent))
        if (strcmp(kind->rules, rules) == 0)
            return kind;
    Kind *kind = g_hash_table_lookup(welcomes->kinds, rules);
    if (kind != NULL) {
        welcomes->recent[1] = welcomes->recent[0];
        welcomes->recent[0] = kind;
    }
    return kind;
}

void rw_welcomes_set(RwWelcomes *welcomes, const char *rules, uint32_t node, uint32_t pods)
{
    Kind *kind = find(welcomes, rules);
    if (kind == NULL) {
        kind = g_new(Kind, 1);
        *kind = (Kind){g_strdup(rules), g_array_new(FALSE, TRUE, sizeof(uint32_t))};
        g_hash_table_insert(welcomes->kinds, kind->rules, kind);
    }
    if (node >= kind->pods->len)
        g_array_set_size(kind->pods, node + 1);
    g_array_index(kind->pods, uint32_t, node) = pods;
}

uint32_t rw_welcomes_get(RwWelcomes *welcomes, const char *rules, uint32_t node)
{
    const Kind *kind = find(welcomes, rules);
    return kind != NULL && node < kind->pods->len ? g_array_index(kind->pods, uint32_t, node) : 0;
}

void rw_welcomes_forget_rules(RwWelcomes *welcomes, const char *rules)
{
    welcomes->recent[0] = welcomes->recent[1] = NULL;
    g_hash_table_remove(welcomes->kinds, rules);
}

static void forget_node(gpointer rules G_GNUC_UNUSED, gpointer data, gpointer node)
{
    const Kind *kind = data;
    if (*(const uint32_t *)node < kind->pods->len)
        g_array_remove_index(kind->pods, *(const uint32_t *)node);
}

void rw_welcomes_forget_node(RwWelcomes *welcomes, uint32_t node)
{
    g_hash_table_foreach(welcomes->kinds, forget_node, &node);
}
