/* What rankwise-agent does when it is asked a question, and not started as a daemon. */
#pragma once
#include "common/base.h"

/* A JSON line for each sample. */
bool rw_print_pcm_recording(const char *path, GError **error);
/* This machine as a Node, after the sensors have had a few seconds at most. */
bool rw_print_survey(GError **error);
/* For the calibration sensor, and returns only when that no longer listens. */
void rw_serve_calibration(void);
