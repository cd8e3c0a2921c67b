/* The jobs of a long queue have few kinds of pods between them, so each kind is kept once. */
#pragma once
#include "common/message.h"

/* Takes `pods`, and returns an equal to be read and then released. Both take NULL. */
Rw__Pods *rw_twins_adopt(Rw__Pods *pods);
void rw_twins_release(Rw__Pods *pods);
