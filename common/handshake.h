/* How a resizable program and its supervisor agree on a resize: through files in one folder, which
 * a shell script or a simulation's input deck can handle too. docs/resizing.md has the rules.
 *
 * The program accepts by renaming the offer, and the supervisor withdraws it by removing it. Only
 * one of the two can succeed, so they never disagree. */
#pragma once

#define RW_HANDSHAKE_VARIABLE "RANKWISE_RESIZE" /* names the folder */
#define RW_RESIZED_VARIABLE "RANKWISE_RESIZED"

#define RW_HANDSHAKE_OFFER "offer" /* the new number of ranks, and perhaps lines "HOST RANKS" */
#define RW_HANDSHAKE_ACCEPTED "accepted"
#define RW_HANDSHAKE_PROGRESS "progress" /* a fraction, from the program */

/* For a resize in memory. */
#define RW_HANDSHAKE_COMMAND "command" /* that starts a new rank: words, each ended by NUL */
#define RW_HANDSHAKE_MOVED "moved"     /* the new ranks have taken over */
#define RW_HANDSHAKE_FAILED "failed"   /* the old ranks go on */
