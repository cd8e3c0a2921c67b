#include "agent/sensors/benchmark.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "agent/sensors/hardware.h"
#include "agent/sensors/sensor.h"
#include "common/units.h"

enum {
    GOOD_TRIALS = 3,
    MOST_TRIALS = 30,
    SPEED_STEPS = 1 << 20,
    SPEED_CHAINS = 8,
    /* As STREAM has it, so that caches hold little of the array. */
    ARRAY_PER_CACHE = 4,
    LEAST_ARRAY_BYTES = 64 << 20,
};
/* A trial counts if every thread had its core for this much of it. */
static const double UNDISTURBED = 0.9;
/* For each byte of the array, in one pass of stream(). */
static const double STREAMED_GB = 1.5 / 1e9;

typedef double Pair __attribute__((vector_size(2 * sizeof(double))));
typedef struct Worker Worker;
typedef void Work(Worker *worker);

struct Worker {
    RwTopology *topology;
    hwloc_obj_t core;
    GAsyncQueue *orders; /* the worker itself, once for each trial */
    pthread_barrier_t *done;
    Work *work;
    Pair *slice;
    size_t length;
    double began, ended, cpu_seconds;
    double result; /* keeps the compiler from dropping the work */
};

static double thread_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static gpointer serve(gpointer data)
{
    Worker *worker = data;
    hwloc_set_cpubind(worker->topology, worker->core->cpuset, HWLOC_CPUBIND_THREAD);
    while (g_async_queue_pop(worker->orders) != NULL) {
        double used = thread_clock();
        worker->began = rw_sensor_clock();
        worker->work(worker);
        worker->ended = rw_sensor_clock();
        worker->cpu_seconds = thread_clock() - used;
        pthread_barrier_wait(worker->done);
    }
    return NULL;
}

/* The workers take no signals, so that the caller can put one off. */
static void hire(RwTopology *topology)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    RW_EACH_CORE (core, topology) {
        if (core->userdata != NULL)
            continue;
        core->userdata = g_memdup2(&(Worker){topology, core, g_async_queue_new()}, sizeof(Worker));
        g_thread_unref(g_thread_new("calibration", serve, core->userdata));
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Two operations for each step of each chain. */
static void compute(Worker *worker)
{
    double chains[SPEED_CHAINS];
    for (int i = 0; i < SPEED_CHAINS; i++)
        chains[i] = worker->began + i;
    for (int step = 0; step < SPEED_STEPS; step++)
#pragma GCC unroll 8
        for (int i = 0; i < SPEED_CHAINS; i++)
            chains[i] = chains[i] * 0.999 + 1;
    for (int i = 0; i < SPEED_CHAINS; i++)
        worker->result += chains[i];
}

static void touch(Worker *worker)
{
    memset(worker->slice, 0, worker->length * sizeof(Pair));
}

/* Reads the slice and writes half of it back. It writes only what it has read, so the caches add no
 * traffic of their own, and the figure is the one that a memory controller would count. */
static void stream(Worker *worker)
{
    size_t half = worker->length / 2;
    Pair *restrict to = worker->slice, *restrict from = worker->slice + half;
    for (size_t i = 0; i < half; i++)
        to[i] += 3 * from[i];
}

/* The seconds from the first start to the last end, or 0 if the trial was disturbed. */
static double run_trial(const hwloc_obj_t *cores, unsigned count, Work *work)
{
    pthread_barrier_t done;
    pthread_barrier_init(&done, NULL, count + 1);
    RW_EACH_OF (struct hwloc_obj, core, cores, count) {
        Worker *worker = core->userdata;
        worker->work = work;
        worker->done = &done;
        g_async_queue_push(worker->orders, worker);
    }
    pthread_barrier_wait(&done);
    pthread_barrier_destroy(&done);

    double began = G_MAXDOUBLE, ended = 0, longest = 0;
    RW_EACH_OF (struct hwloc_obj, core, cores, count) {
        const Worker *worker = core->userdata;
        if (worker->cpu_seconds < UNDISTURBED * (worker->ended - worker->began))
            return 0;
        began = MIN(began, worker->began);
        ended = MAX(ended, worker->ended);
        longest = MAX(longest, worker->cpu_seconds);
    }
    /* A thread that was kept from starting ran alone, not beside the rest. */
    return longest > (ended - began) * 2 / 3 ? ended - began : 0;
}

static bool time_best(const hwloc_obj_t *cores, unsigned count, Work *work, double *best,
                      GError **error)
{
    *best = G_MAXDOUBLE;
    for (int trial = 0, good = 0; trial < MOST_TRIALS; trial++) {
        double seconds = run_trial(cores, count, work);
        *best = seconds > 0 ? MIN(*best, seconds) : *best;
        if (seconds > 0 && ++good == GOOD_TRIALS)
            return true;
    }
    return rw_fail(error, RW_ERROR_UNAVAILABLE,
                   "other work, or a CPU limit, kept taking the cores");
}

/* On the last core of the kind, since the first takes most of the interrupts. */
static bool add_speed(Rw__Calibration *calibration, RwTopology *topology, const char *list,
                      GError **error)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(list, NULL);
    hwloc_obj_t last = NULL;
    RW_EACH_CORE (core, topology)
        last = hwloc_bitmap_intersects(core->cpuset, cpus) ? core : last;
    double seconds;
    if (last == NULL || !time_best(&last, 1, compute, &seconds, error))
        return last == NULL;
    Rw__Calibration__Speed *speed = RW_NEW(calibration__speed);
    rw_set_string(&speed->cpus, list);
    speed->gflops = (float)(2.0 * SPEED_STEPS * SPEED_CHAINS / 1e9 / seconds);
    RW_APPEND(calibration, speeds, speed);
    return true;
}

static size_t array_bytes(RwTopology *topology, hwloc_obj_t numa)
{
    size_t cached = 0;
    for (hwloc_obj_type_t type = HWLOC_OBJ_L2CACHE; type <= HWLOC_OBJ_L5CACHE; type++)
        for (hwloc_obj_t cache = NULL; (cache = hwloc_get_next_obj_by_type(topology, type, cache));)
            if (hwloc_bitmap_intersects(cache->cpuset, numa->cpuset))
                cached += cache->attr->cache.size;
    return MAX(ARRAY_PER_CACHE * cached, LEAST_ARRAY_BYTES);
}

/* In a container, passing the limit would get the agent killed as well. */
static bool check_room(size_t bytes, hwloc_obj_t numa, GError **error)
{
    uint64_t room = numa->attr->numanode.local_memory / 4, limit;
    if (rw_sensor_number(&limit, "/sys/fs/cgroup/memory.max") ||
        rw_sensor_number(&limit, "/sys/fs/cgroup/memory/memory.limit_in_bytes"))
        room = MIN(room, limit / 2);
    return bytes <= room ||
           rw_fail(error, RW_ERROR_EXHAUSTED,
                   "it needs %s of NUMA node %u's memory, and may use %s",
                   rw_bytes_text(bytes).text, numa->os_index, rw_bytes_text(room).text);
}

static void deal(const hwloc_obj_t *cores, unsigned count, Pair *array, size_t bytes)
{
    for (unsigned i = 0; i < count; i++) {
        Worker *worker = cores[i]->userdata;
        worker->length = bytes / sizeof(Pair) / count;
        worker->slice = array + i * worker->length;
    }
}

static bool add_points(Rw__Calibration__Curve *curve, const GPtrArray *all, Pair *array,
                       size_t bytes, GError **error)
{
    const hwloc_obj_t *cores = (const hwloc_obj_t *)all->pdata;
    deal(cores, all->len, array, bytes);
    run_trial(cores, all->len, touch);
    for (unsigned count = 0; count < all->len;) {
        double seconds;
        count = CLAMP(2 * count, 1, all->len);
        deal(cores, count, array, bytes);
        if (!time_best(cores, count, stream, &seconds, error))
            return false;
        Rw__Calibration__Point *point = RW_NEW(calibration__point);
        point->cores = count;
        point->gbs = (float)(STREAMED_GB * (double)bytes / seconds);
        RW_APPEND(curve, points, point);
    }
    return true;
}

static Pair *map_array(size_t bytes, hwloc_obj_t numa, GError **error)
{
    if (!check_room(bytes, numa, error))
        return NULL;
    Pair *array = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (array == MAP_FAILED) {
        rw_set_errno_error(error, "cannot allocate %s", rw_bytes_text(bytes).text);
        return NULL;
    }
    madvise(array, bytes, MADV_HUGEPAGE);
    return array;
}

static bool add_curve(Rw__Calibration *calibration, RwTopology *topology, hwloc_obj_t numa,
                      GError **error)
{
    g_autoptr(GPtrArray) cores = rw_hardware_cores_at(topology, numa);
    size_t bytes = array_bytes(topology, numa);
    if (cores->len == 0 || numa->attr->numanode.local_memory == 0)
        return true;
    /* The array's pages go where they are first touched. This only has them counted there. */
    hwloc_set_cpubind(topology, numa->cpuset, HWLOC_CPUBIND_THREAD);
    Pair *array = map_array(bytes, numa, error);
    if (array == NULL)
        return false;

    Rw__Calibration__Curve *curve = RW_NEW(calibration__curve);
    curve->numa_node = numa->os_index;
    RW_APPEND(calibration, curves, curve);
    bool measured = add_points(curve, cores, array, bytes, error);
    munmap(array, bytes);
    return measured;
}

Rw__Calibration *rw_benchmark_run(RwTopology *topology, GError **error)
{
    rw_auto Rw__Hardware *hardware = rw_hardware_describe(topology);
    rw_auto Rw__Calibration *calibration = RW_NEW(calibration);
    rw_set_string(&calibration->kind, hardware->kind);
    calibration->time = rw_now();
    hire(topology);
    RW_EACH_FIELD (Rw__Hardware__CoreKind, kind, hardware, core_kinds)
        if (!add_speed(calibration, topology, kind->cpus, error))
            return NULL;
    RW_EACH_NUMA_NODE (numa, topology)
        if (!add_curve(calibration, topology, numa, error))
            return NULL;
    return g_steal_pointer(&calibration);
}

struct RwLoad {
    GPtrArray *cores;
    Pair *array; /* NULL for arithmetic */
    size_t bytes;
};

RwLoad *rw_load_compute(RwTopology *topology)
{
    RwLoad load = {g_ptr_array_new()};
    hire(topology);
    RW_EACH_CORE (core, topology)
        g_ptr_array_add(load.cores, core);
    return g_memdup2(&load, sizeof load);
}

RwLoad *rw_load_stream(RwTopology *topology, hwloc_obj_t numa, hwloc_obj_t memory, GError **error)
{
    RwLoad load = {.bytes = array_bytes(topology, numa)};
    load.array = map_array(load.bytes, memory, error);
    if (load.array == NULL)
        return NULL;
    hwloc_set_area_membind(topology, load.array, load.bytes, memory->nodeset, HWLOC_MEMBIND_BIND,
                           HWLOC_MEMBIND_BYNODESET);
    memset(load.array, 0, load.bytes);
    load.cores = rw_hardware_cores_at(topology, numa);
    hire(topology);
    return g_memdup2(&load, sizeof load);
}

void rw_load_free(RwLoad *load)
{
    if (load->array != NULL)
        munmap(load->array, load->bytes);
    g_ptr_array_unref(load->cores);
    g_free(load);
}

double rw_load_run(RwLoad *load, double seconds)
{
    const hwloc_obj_t *cores = (const hwloc_obj_t *)load->cores->pdata;
    if (load->array != NULL)
        deal(cores, load->cores->len, load->array, load->bytes);
    double began = rw_sensor_clock(), passes = 0;
    while (rw_sensor_clock() < began + seconds) {
        run_trial(cores, load->cores->len, load->array != NULL ? stream : compute);
        passes++;
    }
    double amount = load->array != NULL ? STREAMED_GB * (double)load->bytes : 1;
    return passes * amount / (rw_sensor_clock() - began);
}
