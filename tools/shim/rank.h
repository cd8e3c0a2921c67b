/* What a rank knows of itself, from its launcher's variables, and what it is told. */
#pragma once
#include "tools/shim/map.h"

size_t rw_rank_number(const char *open_mpi_variable, const char *hydra_variable);

/* By the rank's place on its host, so that ranks get cores of their own however the user's options
 * deal them out. Fewer ranks than slots divide the cores; more share them all, and `own` is false.
 */
RwSlot rw_rank_choose_slot(RwMap map, bool *own);

/* Unless the user has chosen: a thread for each core of the slot, and bound to it if `bound`. */
void rw_rank_offer_threads(const RwSlot *slot, bool bound);

/* Executes a program that is named as for mpirun. */
_Noreturn void rw_rank_become(char **words);
