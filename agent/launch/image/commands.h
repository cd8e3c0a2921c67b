/* What rankwise-image does for rankwise's other programs. See common/image.h. */
#pragma once
#include "common/message.h"

/* Leaves this process inside the image. */
bool rw_image_examine(Rw__Command *command, GError **error);

/* This process has the environment that `argv` would have had on the host. Returns on failure. */
void rw_image_run(Rw__Command *command, GStrv argv, GError **error);
