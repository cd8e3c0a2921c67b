/* What the agents of a made-up cluster have to tell: four kinds of server, of 32 to 128 cores. */
#pragma once
#include "common/message.h"

/* As in real exports, no two are alike: they name their host, and its memory differs a little. */
char *load_machine_topology(unsigned node, const char *name);

/* Both are borrowed until the next call. */
Rw__Survey *load_machine_survey(unsigned node);
Rw__Sample *load_machine_sample(unsigned node, const Rw__Assignment *assignment);
