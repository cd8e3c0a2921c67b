/* The operator's power settings, which outlive the coordinator. */
#pragma once
#include "common/power_options.h"
#include "coordinator/engine/engine.h"

/* Brings back what was stored. The options then apply unless they are those of the last start, so
 * that a restart does not undo what has been set since. */
bool rw_power_start(RwEngine *engine, const RwPowerOptions *options, GError **error);

/* On disk when it returns. */
bool rw_power_change(RwEngine *engine, const Rw__PowerSettings *change, GError **error);
