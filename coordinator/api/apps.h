/* The methods that show and change what has been learned about programs. */
#pragma once
#include "coordinator/api/admin.h"

void *rw_method_list_apps(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_import_apps(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_forget_app(RwAdmin *admin, RwCall *call, GError **error);
