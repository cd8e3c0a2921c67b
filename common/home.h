/* The state directory, through which one user's commands and daemons find each other. The daemons
 * run inside it, and use these names as they are. */
#pragma once
#include "common/base.h"

#define RW_HOME_DATABASE "state.db"
#define RW_HOME_TOKEN "token"
#define RW_HOME_PAGE_TOKEN "dashboard-token"
#define RW_HOME_METRICS_TOKEN "metrics-token"
#define RW_HOME_ADMIN_SOCKET "admin.sock"
#define RW_HOME_AGENT_SOCKET "agent.sock"
#define RW_HOME_LOGS "logs"           /* each job's output, as ID.log */
#define RW_HOME_TASKS "tasks"         /* a folder for each supervisor */
#define RW_HOME_TERMINALS "terminals" /* a socket for each waiting `rankwise run` */

/* The absolute path: RANKWISE_HOME, or a default on local disk. It may not exist. */
char *rw_home_path(void);

/* Creates it if need be. Refuses one that another user could tamper with. */
bool rw_home_prepare(const char *home, GError **error);
/* The same checks for one that should exist. A missing one is RW_ERROR_NOT_FOUND. */
bool rw_home_check(const char *home, GError **error);

/* Relative to the home. */
char *rw_home_log_of(const char *job);

/* Whether text from a message can serve as one file name. */
bool rw_is_plain_name(const char *name);
