/* The program's side of common/handshake.h, for rank 0. It is linked into users' programs, so it
 * uses libc alone, and its names carry the library's prefix. */
#pragma once
#include <stdbool.h>

typedef struct {
    int ranks;
    char text[32768];
    char *words[64]; /* the command, ended by NULL */
} RankwiseOffer;

/* Whether the job runs under rankwise as a resizable one. */
bool rankwise_handshake_is_open(void);

/* Takes up an offer of a resize in memory, if there is one. */
bool rankwise_handshake_accept(RankwiseOffer *offer);
void rankwise_handshake_conclude(bool moved);

void rankwise_handshake_report(double progress);
