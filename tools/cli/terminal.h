/* Lends this process's standard streams to a job, once its supervisor asks for them. */
#pragma once
#include "common/base.h"

typedef struct RwTerminal RwTerminal;

RwTerminal *rw_terminal_new(const char *home, const char *name, GError **error);
void rw_terminal_free(RwTerminal *terminal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwTerminal, rw_terminal_free)

/* For when the job has ended: waits until all of its output is through. Fails if some was lost. */
bool rw_terminal_drain(RwTerminal *terminal, GError **error);
