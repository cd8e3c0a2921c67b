/* --image and --mount. */
#pragma once
#include "common/message.h"

/* For the group of a job's options, whose data is an Rw__SubmitJobRequest. */
extern const GOptionEntry rw_image_options[];

/* Once all options have been read. */
bool rw_image_options_check(const Rw__Command *command, GError **error);
