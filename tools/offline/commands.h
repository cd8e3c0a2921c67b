/* What rankwise-offline does for the commands that `rankwise` hands to it. */
#pragma once
#include "tools/cli/commands.h"

int rw_offline_apps(char **argv, GError **error);
int rw_offline_backup(char **argv, GError **error);
int rw_offline_forecast(char **argv, GError **error);
int rw_offline_images(char **argv, GError **error);
int rw_offline_plan(char **argv, GError **error);
int rw_offline_profile(char **argv, GError **error);
int rw_offline_replay(char **argv, GError **error);
int rw_offline_restore(char **argv, GError **error);
int rw_offline_simulate(char **argv, GError **error);

/* Prints one app's curve. */
bool rw_apps_show(RwClient *client, const char *name, bool json, GError **error);
