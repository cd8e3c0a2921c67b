#include "agent/enforce/pods/ledger.h"

#include "common/error.h"

enum {
    LASTING_US = G_USEC_PER_SEC / 2
};

/* A failure, and when it began. */
typedef struct {
    char *text;
    gint64 since;
} Fault;

typedef struct {
    bool pinned, ever_pinned;
    uint32_t repairs;
    double charged_seconds;
    Fault fault;
} Account;

struct RwLedger {
    GHashTable *accounts; /* pod UID -> Account */
    Fault neighbours;
};

static void free_account(gpointer data)
{
    g_autofree Account *account = data;
    g_free(account->fault.text);
}

RwLedger *rw_ledger_new(void)
{
    RwLedger *ledger = g_new0(RwLedger, 1);
    ledger->accounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_account);
    return ledger;
}

void rw_ledger_free(RwLedger *ledger)
{
    g_hash_table_unref(ledger->accounts);
    g_free(ledger->neighbours.text);
    g_free(ledger);
}

/* Takes the text, which is NULL once all is well. */
static void set_fault(Fault *fault, char *text)
{
    if (fault->text == NULL)
        fault->since = g_get_monotonic_time();
    g_free(fault->text);
    fault->text = text;
}

static const char *lasting(const Fault *fault)
{
    return g_get_monotonic_time() - fault->since > LASTING_US ? fault->text : NULL;
}

/* The highest of the cgroups that have a pod's cores, whose counters cover the others. */
static bool is_top(const RwPin *pin)
{
    return pin->pod != NULL && (*pin->pod->container != '\0' ? rw_cgroup_is_container(pin->cgroup)
                                                             : pin->cgroup->parent == NULL);
}

/* One that has gone, or that a container made with no cpuset of its own, needs nothing. */
static bool has_failed(const RwPin *pin)
{
    return pin->error != NULL && (is_top(pin) || rw_error_code(pin->error) != RW_ERROR_NOT_FOUND);
}

static void update_account(Account *account, const Rw__Task__Pod *pod, const GPtrArray *pins)
{
    bool found = false;
    char *fault = NULL;
    RW_EACH (RwPin, pin, pins) {
        if (pin->pod != pod)
            continue;
        found = true;
        account->repairs += pin->drifted && pin->error == NULL;
        if (fault == NULL && has_failed(pin))
            fault = g_strdup(pin->error->message);
    }
    if (!found && !account->ever_pinned && *pod->container_id != '\0')
        fault = g_strdup_printf("no cgroup is named after container %s", pod->container_id);
    account->pinned = found && fault == NULL;
    account->ever_pinned |= account->pinned;
    set_fault(&account->fault, fault);
}

static gboolean is_released(gpointer uid, gpointer account G_GNUC_UNUSED, gpointer pods)
{
    return !g_hash_table_contains(pods, uid);
}

bool rw_ledger_update(RwLedger *ledger, const RwDivision *division, const GPtrArray *pins)
{
    g_hash_table_foreach_remove(ledger->accounts, is_released, division->pods);
    g_autoptr(GList) pods = g_hash_table_get_values(division->pods);
    for (GList *item = pods; item != NULL; item = item->next) {
        const Rw__Task__Pod *pod = item->data;
        if (!g_hash_table_contains(ledger->accounts, pod->uid))
            g_hash_table_insert(ledger->accounts, g_strdup(pod->uid), g_new0(Account, 1));
        update_account(g_hash_table_lookup(ledger->accounts, pod->uid), pod, pins);
    }

    bool failed = false;
    char *fault = NULL;
    RW_EACH (RwPin, pin, pins) {
        failed |= has_failed(pin);
        if (fault == NULL && pin->pod == NULL && has_failed(pin))
            fault = g_strconcat("another pod cannot be moved: ", pin->error->message, NULL);
    }
    set_fault(&ledger->neighbours, fault);
    return failed;
}

void rw_ledger_charge(RwLedger *ledger, const RwHierarchy *hierarchy, const GPtrArray *pins,
                      RwUsage *usage)
{
    RW_EACH (RwPin, pin, pins) {
        if (!is_top(pin))
            continue;
        Account *account = g_hash_table_lookup(ledger->accounts, pin->pod->uid);
        g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(pin->pod->cpus, NULL);
        double total = rw_cgroup_cpu_seconds(hierarchy, pin->cgroup);
        /* A restarted container counts from 0 again. */
        double seconds = total - (total >= account->charged_seconds ? account->charged_seconds : 0);
        rw_usage_charge(usage, cpus,
                        (RwCpuUsage){seconds, rw_cgroup_resident_bytes(hierarchy, pin->cgroup)});
        account->charged_seconds = total;
    }
}

void rw_ledger_describe(const RwLedger *ledger, const Rw__Task__Pod *pod, Rw__TaskStatus *status)
{
    const Account *account = g_hash_table_lookup(ledger->accounts, pod->uid);
    if (account == NULL)
        return;
    if (account->pinned)
        RW_APPEND(status, pinned_pods, g_strdup(pod->uid));
    status->repairs += account->repairs;
    const char *problem = lasting(&account->fault) ?: lasting(&ledger->neighbours);
    if (problem != NULL)
        rw_set_string(&status->problem, problem);
}
