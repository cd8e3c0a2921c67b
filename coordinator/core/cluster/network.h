/* Round-trip times between zones, as stated or measured. */
#pragma once
#include "common/base.h"

typedef struct RwNetwork RwNetwork;

RwNetwork *rw_network_new(void);
void rw_network_free(RwNetwork *network);

/* Holds both ways. */
void rw_network_set_latency(RwNetwork *network, const char *a, const char *b, double milliseconds);

/* Takes interned names, or NULL for the zone of nodes that have none. 0 within a zone. A pair that
 * was never set counts as the farthest that was. */
double rw_network_latency(const RwNetwork *network, const char *a, const char *b);
bool rw_network_knows(const RwNetwork *network, const char *a, const char *b);
