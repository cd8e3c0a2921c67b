/* A cluster under faults, on one thread and from one seed.
 *
 * The coordinator is the real one: admin service, engine, fleet, runner, core, store and SQLite.
 * Its disk, clocks and streams are simulated, as are the agents and the users. The world keeps its
 * own account of what was promised and what really ran, and holds the coordinator to that. */
#pragma once
#include "coordinator/api/admin.h"
#include "coordinator/engine/fleet.h"
#include "tests/faults/disk.h"

enum {
    NODES = 4,
    CORES = 8,
    NOT_EXITED = -1,
};

typedef struct {
    gint64 steady, wall_offset; /* in microseconds */
} Clocks;
extern Clocks clocks;

typedef struct Run Run;
typedef struct Wish Wish;

/* One job that a user wants. Its command carries its number. */
struct Wish {
    guint number;
    uint64_t serial;                  /* once acknowledged */
    Rw__SubmitJobRequest *submission; /* until the wish is closed */
    const Wish *after;
    bool calling;
    bool may_be_held, may_be_cancelled, is_cancelled;
    /* The truth. */
    Run *live;
    unsigned launches, losses;
    int exit_code;
};

/* A task on the node that leads it. As under mpirun, it also takes the cores of its other nodes. */
struct Run {
    Wish *wish; /* NULL once no process is left */
    Rw__TaskStatus *status;
    int steps_left, exit_code;
    bool stopping;
};

typedef struct {
    char name[8];
    GPtrArray *runs;
    Run *cores[CORES];
    RwStream *stream;
    uint64_t epoch;
    double skew;    /* of its clock */
    int steps_away; /* cut off, or down */
    bool has_news;
} Node;

/* An assignment on its way, with each task's job as it was then. */
typedef struct {
    Rw__Assignment *assignment;
    GPtrArray *jobs; /* of Rw__Job, with only its allocations and offer */
} Order;

typedef struct {
    uint64_t steps, broken, repeated, partitions, reboots, jumps;
    uint64_t ended[RW__JOB__STATE__CANCELLED + 1], requeued, resized;
    uint64_t operations; /* of the disk, until the last job had ended */
    uint64_t digest;     /* of when and how each job ended */
} Tally;

typedef struct {
    GRand *dice;
    bool stormy;
    Tally tally;

    RwEngine *engine; /* NULL while the coordinator is down */
    RwRunner *runner;
    RwFleet *fleet;
    RwAdmin *admin;
    GPtrArray *streams;
    GPtrArray *calls;

    Node nodes[NODES];
    Wish *wishes;
    guint n_wishes, most_wishes, audited, deleted;
    GPtrArray *open; /* of Wish: those whose end has not been checked */
} World;

/* Ends the program unless a promise holds. */
#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            g_error(__VA_ARGS__);                                                                  \
    } while (0)

static inline int below(World *world, size_t limit)
{
    return g_rand_int_range(world->dice, 0, (int)limit);
}

static inline bool mishap(World *world, int one_in)
{
    return world->stormy && below(world, one_in) == 0;
}

typedef struct {
    guint32 seed;
    guint jobs;
    /* Without a storm, this one fault strikes that operation of the disk, unless it is 0. */
    bool stormy;
    DiskFault fault;
    unsigned operation;
} Scenario;

/* world.c. Runs until every job has ended, in the current folder. */
Tally world_run(const Scenario *scenario);

#define MESSAGE(kind, field, value)                                                                \
    (&(Rw__AgentMessage){PROTOBUF_C_MESSAGE_INIT(&rw__agent_message__descriptor),                  \
                         RW__AGENT_MESSAGE__KIND_##kind, .field = (value)})

/* network.c */
RwStream *network_connect(World *world, Node *node);
void network_send(RwStream *stream, const Rw__AgentMessage *message);
/* The agent leaves its stream, which the coordinator notices later. */
void network_leave(Node *node);
void network_step(World *world);
void network_close_all(World *world);

/* agents.c */
void agent_step(World *world, Node *node);
void agent_take(World *world, Node *node, const Order *order);
void agent_reboot(World *world, Node *node);
void run_free(gpointer data);

/* users.c */
void users_step(World *world);
void users_hang_up(World *world);

/* checks.c */
void check_cores(const World *world);
/* Closes the wishes whose jobs have ended. */
void check_wishes(World *world);
void check_archive(const World *world);
