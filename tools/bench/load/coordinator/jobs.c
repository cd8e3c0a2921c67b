#include "tools/bench/load/coordinator/jobs.h"

#include <math.h>

#include "coordinator/kube/shape.h"

enum {
    USERS = 100,
    APPS = 300,
    THREADS = 2,
    SLOTS = 8, /* of a worker of a fixed size */
    BATCH_JOBS = 20,
};

/* Sizes and time limits are even on a logarithmic scale. */
static const double LEAST_RANKS = 8, MOST_RANKS = 2048;
static const double SHORTEST_SECONDS = 120, LONGEST_SECONDS = 12 * 3600;

/* Each user has jobs that we size, and jobs of these many workers. */
static const uint32_t WORKERS[] = {0, 1, 4, 16, 64};

struct LoadJobs {
    GRand *random;
    Rw__Request *requests[USERS][G_N_ELEMENTS(WORKERS)];
    GPtrArray *interests;
    Rw__JobEvent__Submitted *last;
    unsigned siblings_to_come;
};

static json_t *make_pod(int user, const char *role, const char *cpu, const char *memory)
{
    return json_pack("{s{so s{ss}} s{s[{s{s{ss ss}}}]}}", "metadata", "namespace",
                     json_sprintf("user-%d", user), "labels", "role", role, "spec", "containers",
                     "resources", "requests", "cpu", cpu, "memory", memory);
}

static void follow(LoadJobs *jobs, RwStock *stock, const Rw__Pods__Kind *kind, RwRules rules)
{
    g_ptr_array_add(jobs->interests, rw_stock_follow(stock, kind, &rules));
    json_decref(rules.pods);
}

static Rw__Request *make_request(LoadJobs *jobs, RwStock *stock, int user, uint32_t workers)
{
    bool sized = workers == 0;
    g_autoptr(json_t) worker = make_pod(user, "worker", sized ? "2" : "16", sized ? "1Gi" : "8Gi");
    g_autoptr(json_t) launcher = make_pod(user, "launcher", "100m", "256Mi");
    g_autoptr(json_t) per_slots = sized ? json_pack("{sI}", "memory", (json_int_t)1 << 30) : NULL;
    RwShape shape = {worker, launcher, .workers = workers, sized ? 1 : SLOTS, per_slots};
    rw_auto Rw__Request *options = RW_NEW(request);
    Rw__Request *request = rw_shape_request(&shape, options, THREADS);
    follow(jobs, stock, request->pods->worker, rw_shape_worker_rules(&shape));
    follow(jobs, stock, request->pods->launcher, rw_shape_launcher_rules(&shape));
    return request;
}

LoadJobs *load_jobs_new(RwStock *stock, uint32_t seed)
{
    LoadJobs *jobs = g_new0(LoadJobs, 1);
    jobs->random = g_rand_new_with_seed(seed);
    jobs->interests = g_ptr_array_new_with_free_func((GDestroyNotify)rw_interest_release);
    for (int user = 0; user < USERS; user++)
        for (size_t i = 0; i < G_N_ELEMENTS(WORKERS); i++)
            jobs->requests[user][i] = make_request(jobs, stock, user, WORKERS[i]);
    return jobs;
}

void load_jobs_free(LoadJobs *jobs)
{
    for (int user = 0; user < USERS; user++)
        for (size_t i = 0; i < G_N_ELEMENTS(WORKERS); i++)
            rw_message_free(jobs->requests[user][i]);
    g_ptr_array_unref(jobs->interests);
    g_rand_free(jobs->random);
    rw_message_free(jobs->last);
    g_free(jobs);
}

static double between(LoadJobs *jobs, double least, double most)
{
    return least * pow(most / least, g_rand_double(jobs->random));
}

/* A few users submit most of the jobs, and each has apps of their own. */
static Rw__JobEvent__Submitted *make_job(LoadJobs *jobs)
{
    int user = (int)between(jobs, 1, USERS + 1) - 1;
    bool sized = g_rand_boolean(jobs->random);
    int shape = sized ? 0 : g_rand_int_range(jobs->random, 1, G_N_ELEMENTS(WORKERS));
    Rw__JobEvent__Submitted *job = RW_NEW(job_event__submitted);
    Rw__Request *request = job->request = rw_message_copy(jobs->requests[user][shape]);
    rw_set_printf(&job->owner, "user-%d", user);
    rw_set_printf(&request->app, "app-%d",
                  user + USERS * g_rand_int_range(jobs->random, 0, APPS / USERS));
    request->time_limit = 60 * round(between(jobs, SHORTEST_SECONDS, LONGEST_SECONDS) / 60);
    if (sized) {
        request->preferred_ranks = (uint32_t)between(jobs, LEAST_RANKS, MOST_RANKS);
        request->min_ranks = request->preferred_ranks / 2;
        request->max_ranks = request->preferred_ranks * 2;
    }
    job->command = RW_NEW(command);
    RW_APPEND(job->command, arguments, rw_bytes_from_string("mpirun"));
    RW_APPEND(job->command, arguments, rw_bytes_from_string(request->app));
    return job;
}

/* One submission in a hundred is a batch, which makes for a sixth of the jobs. */
Rw__JobEvent__Submitted *load_jobs_next(LoadJobs *jobs)
{
    g_autofree char *uid = g_uuid_string_random();
    if (jobs->siblings_to_come > 0) {
        jobs->siblings_to_come--;
    } else {
        RW_REPLACE(jobs->last, make_job(jobs));
        if (g_rand_int_range(jobs->random, 0, 100) == 0) {
            rw_set_printf(&jobs->last->request->batch, "sweep-%.8s", uid);
            jobs->siblings_to_come = BATCH_JOBS - 1;
        }
    }
    rw_set_printf(&jobs->last->key, "%s/job-%.8s/%s/", jobs->last->owner, uid, uid);
    return rw_message_copy(jobs->last);
}
