#include "coordinator/core/power/caps.h"

#include <math.h>

#include "coordinator/core/power/ledger.h"
#include "coordinator/core/power/meter.h"

/* Above what a node is seen to draw, so that its cap does not bite at every ripple. */
static const double SLACK = 1.06;
/* A node that draws less than this part of its usual gives no more. Under a cap that bit, it could
 * not show that the lull goes on, and would be given its usual again. */
static const double LULL = 0.9;
/* A cap within this fraction of the best one is left as it is. */
static const double TOLERANCE = 0.02;

enum {
    BISECTIONS = 20,
    PRICE_RANGE = 30, /* of its logarithm, either way */
    JOBS_TO_COME = 4, /* count as waiting already */
};

/* A node that takes a cap. Its share lies between `low` and `high`. */
typedef struct {
    const RwAccount *account;
    double low, high;
    double appetite; /* what it wants above idle: a cap slows all that runs there */
    double stake;
    double share;
} Claim;

#define EACH_CLAIM(claim, claims)                                                                  \
    for (Claim *claim = (Claim *)(void *)(claims)->data, *end = claim + (claims)->len;             \
         claim < end; claim++)

static bool has_measured_its_jobs(const RwNode *node)
{
    RW_EACH (RwJob, job, node->jobs)
        if (job->power.by_node == NULL || job->record->offer != NULL ||
            !g_hash_table_contains(job->power.by_node, node->name))
            return false;
    return true;
}

/* A node that is held back does not show what it wants, nor one whose jobs are new. */
static double wanted_by(const RwAccount *account)
{
    const Rw__Power *power = rw_meter_power(account->node);
    double seen = MAX(power->watts, power->predicted_watts) * SLACK;
    bool telling = !power->throttled && has_measured_its_jobs(account->node);
    return MIN(telling ? seen : MAX(seen, rw_account_demand(account)), account->peak);
}

/* A job that is slowed ends later, and so does each waiting job, by the part of the cluster that
 * is kept from it. */
static Claim claim_of(const RwAccount *account, double waiting_per_core)
{
    double wanted = wanted_by(account), high = MIN(wanted, account->limit);
    bool in_lull = wanted < LULL * rw_account_demand(account);
    return (Claim){account, in_lull ? high : MIN(rw_account_floor(account), high), high,
                   MAX(wanted - account->idle, 0),
                   account->jobs_at_stake + account->cores_at_stake * waiting_per_core};
}

/* With a part x of their appetite, jobs lose stake * (x - 1 - ln x): the first watts cost next to
 * nothing. Each node gives until one more watt would cost it `price`, which makes the sum least. */
static double share_at(GArray *claims, double price)
{
    double sum = 0;
    EACH_CLAIM(claim, claims)
    {
        double part = 1 / (1 + price * claim->appetite / claim->stake);
        claim->share =
            CLAMP(claim->account->idle + part * claim->appetite, claim->low, claim->high);
        sum += claim->share;
    }
    return sum;
}

/* Running jobs are never ended for a budget that was lowered, but are slowed as far as they can be.
 */
static void give_up_floors(GArray *claims)
{
    EACH_CLAIM(claim, claims)
    claim->low = MIN(claim->low, MAX(claim->account->least_cap, claim->account->idle));
}

/* Returns the watts that no node wants. */
static double share_out(GArray *claims, double watts)
{
    double wanted = share_at(claims, 0), low = -PRICE_RANGE, high = PRICE_RANGE;
    if (wanted <= watts)
        return watts - wanted;
    if (share_at(claims, exp(high)) > watts)
        give_up_floors(claims);
    for (int i = 0; i < BISECTIONS; i++)
        *(share_at(claims, exp((low + high) / 2)) > watts ? &low : &high) = (low + high) / 2;
    share_at(claims, exp(high));
    return 0;
}

static double ceiling_of(const Claim *claim)
{
    return MIN(claim->account->peak, claim->account->limit);
}

/* What is left over lets nodes rise before we have heard of it. */
static void hand_out_spare(GArray *claims, double spare)
{
    double room = 0;
    EACH_CLAIM(claim, claims)
    room += ceiling_of(claim) - claim->share;
    EACH_CLAIM(claim, claims)
    claim->share = spare >= room ? ceiling_of(claim)
                                 : claim->share + (ceiling_of(claim) - claim->share) * spare / room;
}

static double held_by(const Claim *claim)
{
    return claim->account->node->power.cap_watts ?: claim->account->peak;
}

static bool is_near_enough(const Claim *claim)
{
    return fabs(held_by(claim) - claim->share) <= TOLERANCE * claim->share &&
           held_by(claim) <= ceiling_of(claim) && claim->share < claim->account->peak;
}

/* Each change costs a message, and a write to the hardware. */
static void keep_near_caps(GArray *claims, double watts)
{
    double sum = 0;
    EACH_CLAIM(claim, claims)
    sum += is_near_enough(claim) ? held_by(claim) : claim->share;
    EACH_CLAIM(claim, claims)
    {
        if (!is_near_enough(claim))
            continue;
        if (sum > watts && held_by(claim) > claim->share)
            sum -= held_by(claim) - claim->share;
        else
            claim->share = held_by(claim);
    }
}

static void tell(RwNode *node, double cap, GHashTable *changed)
{
    if (node->power.cap_watts != cap)
        g_hash_table_add(changed, node);
    node->power.cap_watts = cap;
}

/* One sample over the cap may only straddle the moment when it was lowered. */
static double lasting_excess(const RwAccount *account)
{
    const RwNodePower *power = &account->node->power;
    return MAX(MIN(power->excess[0], power->excess[1]) - power->cap_watts * (1 - RW_BUDGET_USED),
               0);
}

/* Returns what is set aside for the node, apart from any claim. */
static double sort_out(const RwAccount *account, double waiting_per_core, GArray *claims,
                       GHashTable *changed)
{
    RwNode *node = account->node;
    if (rw_account_takes_caps(account) && account->cores_at_stake > 0) {
        Claim claim = claim_of(account, waiting_per_core);
        g_array_append_val(claims, claim);
        return lasting_excess(account);
    }
    if (node->online)
        tell(node, 0, changed);
    return rw_account_floor(account);
}

void rw_caps_review(RwCluster *cluster, size_t waiting_jobs, GHashTable *changed)
{
    RwBudget *budget = cluster->budget;
    if (!rw_budget_binds(budget) && !budget->has_capped)
        return;
    budget->has_capped = rw_budget_binds(budget);
    g_auto(RwLedger) ledger = rw_ledger_open(cluster, RW_LEDGER_NOW);
    g_autoptr(GArray) claims = g_array_sized_new(FALSE, FALSE, sizeof(Claim), 1);
    double watts = ledger.limit - ledger.unplaced;
    double waiting_per_core =
        (double)(waiting_jobs + JOBS_TO_COME) / (double)MAX(rw_cluster_cores(cluster), 1);
    for (guint i = 0; i < cluster->nodes->len; i++) {
        watts -= sort_out(&ledger.accounts[i], waiting_per_core, claims, changed);
        budget->has_capped |= ledger.accounts[i].node->power.cap_watts > 0;
    }

    hand_out_spare(claims, share_out(claims, watts));
    keep_near_caps(claims, watts);
    EACH_CLAIM(claim, claims)
    tell(claim->account->node, claim->share < claim->account->peak ? MAX(claim->share, 1) : 0,
         changed);
}
