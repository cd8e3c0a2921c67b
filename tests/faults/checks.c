/* What must hold after every step. */
#include <inttypes.h>

#include "common/error.h"
#include "common/units.h"
#include "coordinator/store/archive.h"
#include "tests/faults/world.h"

static unsigned bits_of(const char *list)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(list, NULL);
    return (unsigned)hwloc_bitmap_to_ulong(cpus);
}

static void check_holder(const RwJob *job, unsigned held[NODES])
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    uint32_t ranks = 0;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        unsigned *taken = &held[share->node[1] - '0'], own = bits_of(share->cpus);
        REQUIRE((*taken & own) == 0, "job %s shares a core of %s", job->record->id, share->node);
        *taken |= own;
        ranks += share->ranks;
    }
    REQUIRE(ranks == allocation->ranks && ranks >= rw_job_request(job)->min_ranks,
            "job %s holds only some of its ranks", job->record->id);
}

void check_cores(const World *world)
{
    const RwCluster *cluster = rw_core_cluster(rw_engine_core(world->engine));
    unsigned held[NODES] = {0};
    RW_EACH (RwJob, job, cluster->holders)
        check_holder(job, held);
    for (int i = 0; i < NODES; i++) {
        const RwNode *node = rw_cluster_find(cluster, world->nodes[i].name);
        REQUIRE(node == NULL || (hwloc_bitmap_to_ulong(node->idle) == (~held[i] & 0xff) &&
                                 node->free.cores == CORES - __builtin_popcount(held[i])),
                "the free cores of %s are not those that no job holds", node->name);
        for (int core = 0; core < CORES; core++)
            REQUIRE(world->nodes[i].cores[core] == NULL || held[i] >> core & 1,
                    "core %d of %s counts as free, and task %s runs there", core,
                    world->nodes[i].name, world->nodes[i].cores[core]->status->name);
    }
}

static bool is_true_end(const Wish *wish, const Rw__Job *record)
{
    if (record->has_exit_code_case)
        return record->exit_code == wish->exit_code &&
               (record->state == RW__JOB__STATE__SUCCEEDED) == (wish->exit_code == 0) &&
               (record->state != RW__JOB__STATE__CANCELLED || wish->may_be_cancelled);
    if (wish->exit_code != NOT_EXITED)
        return false;
    if (record->state == RW__JOB__STATE__CANCELLED)
        return wish->may_be_cancelled || (wish->after != NULL && wish->after->exit_code != 0);
    return g_str_equal(record->reason, "its node restarted") &&
           (wish->losses > record->request->requeues || wish->may_be_cancelled);
}

static void count(Tally *tally, const Rw__Job *record)
{
    tally->ended[record->state]++;
    tally->requeued += record->requeues;
    tally->resized += record->n_allocations > 1;
    tally->digest = tally->digest * 1000003 + tally->steps + g_str_hash(record->id) + record->ranks;
}

/* Returns whether the job has ended. */
static bool check_wish(World *world, const Wish *wish)
{
    RwText id = rw_text("%" PRIu64, wish->serial);
    const RwJob *job = rw_core_find(rw_engine_core(world->engine), id.text);
    if (job != NULL) {
        REQUIRE(g_str_equal(job->record->key, wish->submission->key), "the ID %s was given twice",
                id.text);
        REQUIRE(!wish->is_cancelled || job->record->cancelling || rw_job_has_ended(job->record),
                "job %s has lost its cancellation", id.text);
        return false;
    }
    g_autoptr(GError) error = NULL;
    rw_auto Rw__Job *record = rw_store_read_job(rw_engine_store(world->engine), id.text, &error);
    if (record == NULL && error->code == RW_ERROR_FAILED)
        return false;
    REQUIRE(record != NULL && rw_job_has_ended(record), "job %s was acknowledged, and is lost",
            id.text);
    REQUIRE(wish->live == NULL && is_true_end(wish, record), "job %s did not end as it says: '%s'",
            id.text, record->reason);
    count(&world->tally, record);
    return true;
}

void check_wishes(World *world)
{
    for (guint i = world->open->len; i-- > 0;) {
        Wish *wish = world->open->pdata[i];
        if (wish->serial != 0 && check_wish(world, wish)) {
            rw_message_clear(&wish->submission);
            g_ptr_array_remove_index(world->open, i);
        }
    }
}

static int64_t number_of(const World *world, const char *query)
{
    int64_t number;
    g_autoptr(GError) error = NULL;
    rw_sql_number(rw_store_sql(rw_engine_store(world->engine)), query, &number, &error);
    g_assert_no_error(error);
    return number;
}

void check_archive(const World *world)
{
    static const char unaccounted[] =
        "SELECT count(*) FROM jobs WHERE succeeded AND core_seconds IS NULL";
    guint kept = world->n_wishes - world->deleted;
    REQUIRE(number_of(world, "SELECT quick_check = 'ok' FROM pragma_quick_check"),
            "the database is damaged");
    REQUIRE(rw_core_count(rw_engine_core(world->engine)) == 0 &&
                number_of(world, "SELECT count(*) FROM jobs") == kept &&
                number_of(world, "SELECT count(*) FROM jobs WHERE ended") == kept,
            "the jobs are not those that were submitted");
    REQUIRE(number_of(world, unaccounted) == 0, "what a job used was not noted");
}
