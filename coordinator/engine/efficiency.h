/* How well a finished job used what it held. */
#pragma once
#include "common/message.h"

/* Fills in cpu_efficiency and advice, where the job's use was measured. */
void rw_efficiency_assess(Rw__Job *job);
