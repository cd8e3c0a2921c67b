/* The methods that go through many jobs, finished ones included. */
#pragma once
#include "coordinator/api/admin.h"

void *rw_method_list_jobs(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_get_usage(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_list_nodes(RwAdmin *admin, RwCall *call, GError **error);
