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

/* The folder with the system-wide service's socket: RANKWISE_SERVICE, or /run/rankwise. */
const char *rw_home_of_service(void);
/* Whether commands go there: there is such a socket, and RANKWISE_HOME is not set. */
bool rw_home_is_service(void);

/* Creates it if need be. Refuses one that another user could tamper with. */
bool rw_home_prepare(const char *home, GError **error);
/* The same checks for one that should exist. A missing one is RW_ERROR_NOT_FOUND. */
bool rw_home_check(const char *home, GError **error);

/* Relative to the home. */
char *rw_home_log_of(const char *job);

/* Where a `rankwise run` waits for its supervisor. `home` is NULL for the system-wide service,
 * which has no folder that users can write. */
char *rw_home_terminal(const char *home, const char *name);

/* Whether text from a message can serve as one file name. */
bool rw_is_plain_name(const char *name);
