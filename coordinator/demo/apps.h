/* The demo's programs, and how their jobs really behave. */
#pragma once
#include "coordinator/core/core.h"

/* Submits one job, chosen by chance. It may be refused by a small cluster. */
void rw_demo_submit(RwCore *core, GRand *chance, double now);

double rw_demo_gbs_per_core(const Rw__Job *job);

/* How a job that has started has ended by `now`, or NULL if it runs on. */
Rw__Outcome *rw_demo_outcome(const Rw__Job *job, double now);

/* All that the job has printed by `now`. */
GString *rw_demo_log(const Rw__Job *job, double now);
