#include "agent/launch/supervisor/footprint.h"

#include <time.h>

#include "agent/enforce/memory.h"
#include "agent/launch/folder.h"
#include "agent/sensors/process.h"
#include "common/file.h"
#include "common/units.h"

static const double SHORTEST_PAUSE_SECONDS = 0.02, LONGEST_PAUSE_SECONDS = 2;
/* A pause is at least this many times the processor time of the look before it. */
static const double PAUSE_PER_COST = 1000, PAUSE_PER_COST_ON_GUARD = 50;
/* About as fast as one core can touch new pages. */
static const double GROWTH_BYTES_PER_SECOND = 4e9;
/* Less growth than this is not worth an exact count. */
static const double NOTABLE_GROWTH = 1.02;
/* For the ranks that a resize has replaced to exit. */
static const double SETTLE_SECONDS = 10;

struct RwFootprint {
    const Rw__Task *task;
    const Rw__TaskStatus *status;
    void (*exceeded)(void *data);
    void *data;
    char *cgroup;   /* NULL unless it keeps the limit */
    uint64_t limit; /* or 0 */
    uint32_t offer; /* the latest that was allowed for */
    uint64_t peak;
    uint64_t bound_when_counted;
    bool over;
    double born;
    guint timer;
};

/* Where /proc gives anonymous, shared and swapped memory. Mapped files are left out, since the
 * kernel takes those pages back by itself. */
typedef struct {
    const char *file;
    const char *keys[3];
} Account;

/* The first is quick, and has each shared page once for each process. The second divides them, for
 * which the kernel walks the page tables. */
static const Account BOUND = {"status", {"\nRssAnon:", "\nRssShmem:", "\nVmSwap:"}};
static const Account EXACT = {"smaps_rollup", {"\nPss_Anon:", "\nPss_Shmem:", "\nSwapPss:"}};

static bool add_process(pid_t pid, const Account *account, uint64_t *bytes)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, account->file);
    g_autofree char *text = rw_file_read(path, NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(account->keys); i++) {
        const char *line = strstr(text ?: "", account->keys[i]);
        if (line == NULL)
            return false;
        *bytes += g_ascii_strtoull(line + strlen(account->keys[i]), NULL, 10) * 1024;
    }
    return true;
}

/* A process that cannot be traced shows only its bound. */
static uint64_t add_up(const GArray *tree, const Account *account)
{
    uint64_t bytes = 0;
    for (guint i = 1; i < tree->len; i++)
        if (!add_process(g_array_index(tree, RwProcess, i).pid, account, &bytes))
            add_process(g_array_index(tree, RwProcess, i).pid, &BOUND, &bytes);
    return bytes;
}

static bool is_on_guard(const RwFootprint *self)
{
    return self->limit > 0 && self->cgroup == NULL;
}

/* No less than they hold now, and exact where that matters. */
static uint64_t measure(RwFootprint *self)
{
    g_autoptr(GArray) tree = rw_process_tree(getpid());
    uint64_t bound = add_up(tree, &BOUND);
    bool suspect = is_on_guard(self) && bound > self->limit;
    if (!suspect && (double)bound <= (double)self->bound_when_counted * NOTABLE_GROWTH)
        return bound;
    uint64_t held = add_up(tree, &EXACT);
    /* A fork or an exit during the count can make pages count twice. */
    if (suspect && held > self->limit) {
        uint64_t again = add_up(tree, &EXACT);
        held = MIN(held, again);
    }
    self->bound_when_counted = bound;
    self->peak = MAX(self->peak, held);
    return held;
}

static double choose_pause(const RwFootprint *self, uint64_t held, double cost)
{
    double wanted = is_on_guard(self) ? (double)(self->limit - held) / GROWTH_BYTES_PER_SECOND /
                                            MAX(self->task->share->cores, 1)
                                      : (rw_now() - self->born) / 4;
    return MAX(CLAMP(wanted, SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS),
               cost * (is_on_guard(self) ? PAUSE_PER_COST_ON_GUARD : PAUSE_PER_COST));
}

static void set_limit(RwFootprint *self, uint64_t bytes)
{
    if (bytes != self->limit &&
        (self->cgroup == NULL || rw_memory_set_limit(self->cgroup, bytes, NULL)))
        self->limit = bytes;
}

static void settle(RwFootprint *self)
{
    const Rw__TaskStatus__Answer *answer = self->status->answer;
    if (answer != NULL && answer->number == self->offer && rw_now() - answer->time > SETTLE_SECONDS)
        set_limit(self, self->task->share->memory);
}

static double processor_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static gboolean look(gpointer data)
{
    RwFootprint *self = data;
    double start = processor_seconds();
    settle(self);
    uint64_t held = measure(self);
    self->over = self->cgroup != NULL ? rw_memory_has_killed(self->cgroup)
                                      : is_on_guard(self) && held > self->limit;
    self->timer = 0;
    if (self->over)
        self->exceeded(self->data);
    else
        self->timer = g_timeout_add(
            (guint)(1000 * choose_pause(self, held, processor_seconds() - start)), look, self);
    return G_SOURCE_REMOVE;
}

RwFootprint *rw_footprint_new(const Rw__Task *task, const Rw__TaskStatus *status,
                              void (*exceeded)(void *data), void *data)
{
    RwFootprint *self = g_new(RwFootprint, 1);
    *self = (RwFootprint){task,
                          status,
                          exceeded,
                          data,
                          rw_folder_follow(task->name, RW_TASK_MEMORY),
                          task->share->memory,
                          .born = rw_now()};
    if (self->cgroup != NULL && !rw_memory_set_limit(self->cgroup, self->limit, NULL))
        g_clear_pointer(&self->cgroup, g_free);
    self->timer = g_timeout_add((guint)(1000 * SHORTEST_PAUSE_SECONDS), look, self);
    return self;
}

void rw_footprint_allow(RwFootprint *self, const Rw__Task__Offer *offer)
{
    if (offer->number <= self->offer)
        return;
    self->offer = offer->number;
    set_limit(self, MAX(self->limit, self->task->share->memory + offer->share->memory));
}

/* The kernel also kills within the limit, when all of the machine's memory is taken. */
static char *explain(uint64_t peak, uint64_t limit)
{
    if (peak < limit / 10 * 9)
        return g_strdup_printf("killed when the machine ran out of memory, at a peak of %s",
                               rw_bytes_text(peak).text);
    return g_strdup_printf("killed for exceeding its memory limit of %s, at a peak of %s",
                           rw_bytes_text(limit).text, rw_bytes_text(peak).text);
}

char *rw_footprint_finish(RwFootprint *self, Rw__Outcome *outcome)
{
    g_autofree char *cgroup = self->cgroup;
    g_clear_handle_id(&self->timer, g_source_remove);
    uint64_t peak = MAX(self->peak, outcome->peak_memory);
    if (cgroup != NULL) {
        uint64_t charged = rw_memory_peak(cgroup) ?: self->limit;
        self->over = rw_memory_has_killed(cgroup);
        peak = self->over ? charged : MIN(peak, charged);
    }
    outcome->peak_total_memory = peak;
    char *reason = self->over ? explain(peak, self->limit) : NULL;
    g_free(self);
    return reason;
}
