/* `rankwise apps`: shows, imports and forgets what has been learned about programs. */
#pragma once
#include "tools/cli/client.h"

int rw_offline_apps(char **argv, GError **error);

/* Prints one app's curve. */
bool rw_apps_show(RwClient *client, const char *name, bool json, GError **error);
