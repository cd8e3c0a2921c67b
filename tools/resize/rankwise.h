/* Lets rankwise grow and shrink a running MPI program, without a trip to the disk.
 *
 *     for (int step = 0; step < steps; step++) {
 *         if (rankwise_resizing((double)step / steps)) {
 *             rankwise_move_copy(&step, sizeof step);
 *             rankwise_move_block(rows, total_rows, row_bytes);
 *             rankwise_finish();
 *         }
 *         compute(rows);
 *     }
 *
 * A resize starts the program again on new ranks, with a new MPI_COMM_WORLD, beside the old ones.
 * Both enter the `if`: there the old ranks send and then exit, and the new ones receive and go on.
 * Outside rankwise nothing ever enters it.
 *
 * Call these from one thread, after MPI_Init. */
#ifndef RANKWISE_H
#define RANKWISE_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of `count` items, a rank holds those from its own start up to that of the next rank. */
int64_t rankwise_block_start(int64_t count, int rank, int ranks);

/* True on new ranks until they have finished taking over. They should not truncate output. */
bool rankwise_is_new(void);

/* Collective: once an iteration, with the fraction of the work that is done, or 0 if unknown. */
bool rankwise_resizing(double progress);

/* The rest is for when that returned true. Old and new ranks must make the same calls. */

/* Moves something that is the same on every rank. */
void rankwise_move_copy(void *data, int64_t bytes);

/* Moves an array of `count` items in all, of which `block` holds this rank's. */
void rankwise_move_block(void *block, int64_t count, int64_t item_bytes);

/* An intercommunicator to the other ranks, for what the program moves itself. */
MPI_Comm rankwise_bridge(void);
MPI_Fint rankwise_bridge_fortran(void);

/* The old ranks finalize and exit, and the new ones return. But if the two disagreed on the size of
 * anything that was to be moved, it is the new ones that exit. */
void rankwise_finish(void);

#ifdef __cplusplus
}
#endif

#endif
