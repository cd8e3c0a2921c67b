#include "tools/simulate/submitters.h"

#include <math.h>

#define NONE G_MAXUINT

typedef struct {
    guint next;     /* the same user's next job */
    guint follower; /* the first that the user submitted after this one's end */
    guint awaited;  /* the ends that it waits for, and the submission before it */
    bool follows;
    double due; /* as far as is known */
} Link;

struct RwSubmitters {
    const RwWorkload *workload;
    Link *links;      /* by job */
    GSequence *ready; /* of Link, by when they are due; one for each user at most */
};

static const RwWork *work_of(const RwSubmitters *self, guint job)
{
    return rw_workload_job(self->workload, job);
}

static int by_due(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    double first = ((const Link *)a)->due, second = ((const Link *)b)->due;
    return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

/* One of the things that the job waited for has happened, and lets it come at `time`. */
static void allow(RwSubmitters *self, guint job, double time)
{
    Link *link = &self->links[job];
    link->due = fmax(link->due, time);
    if (--link->awaited == 0)
        g_sequence_insert_sorted(self->ready, link, by_due, NULL);
}

static guint find_follower(const RwSubmitters *self, const GArray *line, guint position)
{
    double end = work_of(self, g_array_index(line, guint, position))->truth.logged_end;
    guint low = position + 1, high = line->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (work_of(self, g_array_index(line, guint, middle))->ask.submit < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low < line->len ? g_array_index(line, guint, low) : NONE;
}

/* `line` has the indexes of one user's jobs. */
static void link_line(gpointer user, gpointer jobs, gpointer submitters)
{
    RwSubmitters *self = submitters;
    const GArray *line = jobs;
    for (guint i = 0; i < line->len; i++) {
        Link *link = &self->links[g_array_index(line, guint, i)];
        link->next = i + 1 < line->len ? g_array_index(line, guint, i + 1) : NONE;
        link->follower = *(char *)user != '\0' ? find_follower(self, line, i) : NONE;
        link->due = -INFINITY;
        link->awaited++;
        if (link->follower != NONE) {
            self->links[link->follower].awaited++;
            self->links[link->follower].follows = true;
        }
    }
    guint first = g_array_index(line, guint, 0);
    allow(self, first, work_of(self, first)->ask.submit);
}

RwSubmitters *rw_submitters_new(const RwWorkload *workload)
{
    g_autoptr(GHashTable) lines =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    for (guint job = 0; job < workload->jobs->len; job++) {
        const char *user =
            workload->feedback ? rw_workload_job(workload, job)->truth.submitter : "";
        if (!g_hash_table_contains(lines, user))
            g_hash_table_insert(lines, (gpointer)user, g_array_new(FALSE, FALSE, sizeof job));
        g_array_append_val(g_hash_table_lookup(lines, user), job);
    }
    RwSubmitters *self = g_new(RwSubmitters, 1);
    *self = (RwSubmitters){workload, g_new0(Link, workload->jobs->len), g_sequence_new(NULL)};
    g_hash_table_foreach(lines, link_line, self);
    return self;
}

void rw_submitters_free(RwSubmitters *submitters)
{
    g_sequence_free(submitters->ready);
    g_free(submitters->links);
    g_free(submitters);
}

double rw_submitters_next(const RwSubmitters *submitters)
{
    GSequenceIter *first = g_sequence_get_begin_iter(submitters->ready);
    return g_sequence_iter_is_end(first) ? INFINITY : ((Link *)g_sequence_get(first))->due;
}

/* When the job comes, if it keeps its distance from something that was logged at one time and has
 * now happened at another. Exact if the two are the same. */
static double keep_distance(const RwWork *work, double logged, double happened)
{
    return fmax(work->ask.submit + (happened - logged), happened);
}

guint rw_submitters_take(RwSubmitters *submitters)
{
    GSequenceIter *first = g_sequence_get_begin_iter(submitters->ready);
    const Link *link = g_sequence_get(first);
    guint job = (guint)(link - submitters->links), next = link->next;
    g_sequence_remove(first);
    if (next == NONE)
        return job;
    double logged = work_of(submitters, job)->ask.submit;
    double in_step = keep_distance(work_of(submitters, next), logged, link->due);
    allow(submitters, next, submitters->links[next].follows ? link->due : in_step);
    return job;
}

void rw_submitters_ended(RwSubmitters *submitters, guint job, double time)
{
    guint follower = submitters->links[job].follower;
    double logged = work_of(submitters, job)->truth.logged_end;
    if (follower != NONE)
        allow(submitters, follower, keep_distance(work_of(submitters, follower), logged, time));
}
