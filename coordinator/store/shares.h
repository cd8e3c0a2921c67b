/* Fair share across a restart. */
#pragma once
#include "coordinator/store/store.h"

/* Charges each owner for the jobs that ended lately, as the core had done when they ran. */
void rw_shares_restore(RwStore *store, RwOwners *owners, double now);
