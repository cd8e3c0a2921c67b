/* MPI cannot take ranks out of a world, so a resize spawns a whole new one, and the old one ends.
 */
#include "tools/resize/rankwise.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/resize/handshake.h"

/* Short iterations share one look for an offer, and so one broadcast. */
static const double SECONDS_PER_LOOK = 0.02;
static const int MOST_CALLS_PER_LOOK = 32;
static const double SECONDS_PER_REPORT = 0.5;

static struct {
    int calls_per_look, calls;
    double looked, reported;
    MPI_Comm bridge;
    bool failed; /* the two worlds have disagreed */
} state;

static int own_rank(void)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int64_t rankwise_block_start(int64_t count, int rank, int ranks)
{
    return count / ranks * rank + count % ranks * rank / ranks;
}

static MPI_Comm parent(void)
{
    MPI_Comm bridge;
    MPI_Comm_get_parent(&bridge);
    return bridge;
}

/* Disconnecting from the parent makes MPI forget it. */
bool rankwise_is_new(void)
{
    return rankwise_handshake_is_open() && parent() != MPI_COMM_NULL;
}

/* On rank 0. Returns after how many calls to look again, or 0 if it has accepted an offer. */
static int look(double progress, RankwiseOffer *offer)
{
    double now = MPI_Wtime(), each = (now - state.looked) / state.calls;
    state.looked = now;
    if (now - state.reported >= SECONDS_PER_REPORT) {
        rankwise_handshake_report(progress);
        state.reported = now;
    }
    if (rankwise_handshake_accept(offer))
        return 0;
    int most = MIN(2 * state.calls, MOST_CALLS_PER_LOOK);
    return each * most < SECONDS_PER_LOOK ? most : MAX((int)(SECONDS_PER_LOOK / each), 1);
}

/* Host by host, so that each rank lands where it was planned. Only rank 0 has the offer. */
static void spawn(RankwiseOffer *offer)
{
    char *programs[RANKWISE_MOST_HOSTS], **arguments[RANKWISE_MOST_HOSTS];
    MPI_Info hints[RANKWISE_MOST_HOSTS];
    for (int i = 0; i < offer->n_hosts; i++) {
        programs[i] = offer->words[0];
        arguments[i] = offer->words + 1;
        MPI_Info_create(&hints[i]);
        if (offer->hosts[i] != NULL)
            MPI_Info_set(hints[i], "host", offer->hosts[i]);
    }
    fflush(NULL); /* so that our output comes before theirs */
    MPI_Comm_spawn_multiple(offer->n_hosts, programs, arguments, offer->ranks, hints, 0,
                            MPI_COMM_WORLD, &state.bridge, MPI_ERRCODES_IGNORE);
    for (int i = 0; i < offer->n_hosts; i++)
        MPI_Info_free(&hints[i]);
}

bool rankwise_resizing(double progress)
{
    static RankwiseOffer offer;
    if (!rankwise_handshake_is_open() || ++state.calls < state.calls_per_look)
        return false;
    state.bridge = parent();
    if (state.bridge != MPI_COMM_NULL)
        return true;

    if (own_rank() == 0)
        state.calls_per_look = look(progress, &offer);
    MPI_Bcast(&state.calls_per_look, 1, MPI_INT, 0, MPI_COMM_WORLD);
    state.calls = 0;
    if (state.calls_per_look > 0)
        return false;
    spawn(&offer);
    return true;
}

MPI_Comm rankwise_bridge(void)
{
    return state.bridge;
}

MPI_Fint rankwise_bridge_fortran(void)
{
    return MPI_Comm_c2f(state.bridge);
}

/* Whether every rank of both worlds has come here with the same numbers, and can go on. The program
 * may have been built anew, or its input changed, since the old ranks started. */
static bool agree(int64_t count, int64_t bytes, bool able)
{
    enum {
        SIZE = 5
    };
    int64_t ours[SIZE] = {count, -count, bytes, -bytes, !able}, theirs[SIZE], all[SIZE];
    if (state.failed)
        return false;
    /* Each world gets the other's largest values, and then, in turn, its own. */
    MPI_Allreduce(ours, theirs, SIZE, MPI_INT64_T, MPI_MAX, state.bridge);
    MPI_Allreduce(theirs, all, SIZE, MPI_INT64_T, MPI_MAX, state.bridge);
    for (int i = 0; i < SIZE; i++)
        all[i] = MAX(all[i], theirs[i]);
    state.failed = all[0] != -all[1] || all[2] != -all[3] || all[4];
    return !state.failed;
}

void rankwise_move_copy(void *data, int64_t bytes)
{
    int sender = own_rank() == 0 ? MPI_ROOT : MPI_PROC_NULL;
    if (agree(-1, bytes, bytes >= 0 && bytes <= INT_MAX))
        MPI_Bcast(data, (int)bytes, MPI_BYTE, rankwise_is_new() ? 0 : sender, state.bridge);
}

typedef struct {
    int64_t start, end;
} Block;

static Block block_of(int64_t count, int rank, int ranks)
{
    return (Block){rankwise_block_start(count, rank, ranks),
                   rankwise_block_start(count, rank + 1, ranks)};
}

/* With each rank of the other world, the items that both have in their blocks. */
static void exchange(char *block, Block own, int64_t count, int item_bytes)
{
    int peers, posted = 0;
    MPI_Datatype item;
    MPI_Comm_remote_size(state.bridge, &peers);
    MPI_Type_contiguous(item_bytes, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Request requests[peers];
    for (int peer = 0; peer < peers; peer++) {
        Block theirs = block_of(count, peer, peers);
        int64_t start = MAX(own.start, theirs.start), items = MIN(own.end, theirs.end) - start;
        if (items <= 0)
            continue;
        char *part = block + (start - own.start) * item_bytes;
        if (rankwise_is_new())
            MPI_Irecv(part, (int)items, item, peer, 0, state.bridge, &requests[posted++]);
        else
            MPI_Isend(part, (int)items, item, peer, 0, state.bridge, &requests[posted++]);
    }
    MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&item);
}

void rankwise_move_block(void *block, int64_t count, int64_t item_bytes)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Block own = block_of(count, own_rank(), ranks);
    if (agree(count, item_bytes,
              count >= 0 && own.end - own.start <= INT_MAX && item_bytes > 0 &&
                  item_bytes <= INT_MAX))
        exchange(block, own, count, (int)item_bytes);
}

void rankwise_finish(void)
{
    bool moved = agree(-2, 0, true), stays = rankwise_is_new() == moved;
    MPI_Comm_disconnect(&state.bridge);
    if (!stays) {
        MPI_Finalize();
        exit(0);
    }
    state.failed = false;
    if (own_rank() == 0)
        rankwise_handshake_conclude(moved);
}
