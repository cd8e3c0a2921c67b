/* Short ways to set up a core and its jobs. */
#pragma once
#include "coordinator/core/core.h"

/* With `count` nodes, n1, n2, ..., of an hwloc synthetic description. */
RwCore *test_core_new(const char *topology, int count);

/* From options as on the command line: "ranks=2..8 app=solver". */
Rw__Request *test_request_new(const char *options);
RwJob *test_submit(RwCore *core, const char *options, double now);
RwJob *test_submit_as(RwCore *core, const char *owner, const char *options, double now);

/* Runs a pass, and reports each job that it placed as started. */
void test_schedule(RwCore *core, double now);
/* Ends a running job with success, and frees it. */
void test_finish(RwCore *core, RwJob *job, double now);

RwJob *test_submit_and_schedule(RwCore *core, const char *options, double now);
void test_finish_and_schedule(RwCore *core, RwJob *job, double now);
