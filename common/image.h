/* Jobs in a container image. The work is left to the program rankwise-image, so that no other job
 * pays for it. */
#pragma once
#include "common/message.h"

#define RW_IMAGE_PROGRAM "rankwise-image"

/* Unpacks the command's image, and finds its program and launcher there, unless that has been done.
 * It reads and runs the user's files, so it is for processes with the user's rights alone.
 *
 * `rankwise-image settle` reads the command and writes it back, or else writes a message and exits
 * with an error code. */
bool rw_image_settle(Rw__Command *command, GError **error);

/* Copies what was settled for another command, with its image if it has one. */
void rw_image_adopt_choice(Rw__Command *command, const Rw__Command *settled);

/* `target` may be empty, for the same path. */
void rw_image_add_mount(Rw__Image *image, const char *source, const char *target, bool read_only);
