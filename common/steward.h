/* How the controller and a resizable MPIJob agree on a resize, with no rights for the job's pods.
 *
 * The shim stays in the first worker as a steward, which does for common/handshake.h what a
 * supervisor does on one machine. Offers reach it through an annotation, and it answers in the
 * worker's log. */
#pragma once

#define RW_STEWARD_FOLDER "/dev/shm/rankwise-resize"

/* The annotation is a line "ID RANKS SECONDS", where the deadline may be shortened later. The ID is
 * the offer's time in milliseconds, which a lost database cannot make us repeat. For a resize in
 * memory there follow the new map, as one line with semicolons, and "HOST RANKS" for each worker.
 */
#define RW_STEWARD_FILE "offer"

/* Progress, and the latest offer's ID, state and pause. It is repeated, as logs are rotated. */
#define RW_STEWARD_MARK "rankwise: progress "
#define RW_STEWARD_NEWS RW_STEWARD_MARK "%f, offer %lu %s, pause %f\n"

#define RW_STEWARD_OPEN "open"
#define RW_STEWARD_UNANSWERED "unanswered"
/* The other states are the names of the handshake's files: accepted, moved and failed. */

/* Open MPI passes on to ranks only what starts with OMPI_, and the shim takes that off again. */
#define RW_STEWARD_PREFIX "OMPI_"
