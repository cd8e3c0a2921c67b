/* The program's side of common/handshake.h, for rank 0. It is linked into users' programs, so it
 * uses libc alone, and its names carry the library's prefix. */
#pragma once
#include <stdbool.h>

enum {
    RANKWISE_MOST_HOSTS = 1024,
    RANKWISE_MOST_WORDS = 1024,
};

typedef struct {
    int n_hosts;
    const char *hosts[RANKWISE_MOST_HOSTS]; /* NULL where mpirun is to choose */
    int ranks[RANKWISE_MOST_HOSTS];
    char *words[RANKWISE_MOST_WORDS]; /* the command, ended by NULL */
} RankwiseOffer;

/* Whether the job runs under rankwise as a resizable one. */
bool rankwise_handshake_is_open(void);

/* Takes up an offer of a resize in memory, if there is one. */
bool rankwise_handshake_accept(RankwiseOffer *offer);
void rankwise_handshake_conclude(bool moved);

void rankwise_handshake_report(double progress);
