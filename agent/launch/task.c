#include "agent/launch/task.h"

#include <signal.h>

#include "agent/enforce/cgroup.h"
#include "agent/launch/folder.h"
#include "agent/sensors/process.h"
#include "common/error.h"
#include "common/file.h"
#include "common/link.h"

enum {
    SWEEP_MS = 20
};
/* Far beyond the time that a supervisor takes to end its task. */
static const double STOP_PATIENCE_SECONDS = 30;

struct RwTask {
    RwTaskHost *host;
    Rw__Task *wanted;
    Rw__TaskStatus *status;
    char *cgroup;
    RwLink *link;
    RwMeter *meter;
    guint sweeper;
    double stop_time;
    bool astray; /* its cpuset could not be repaired, and we have said so */
};

static RwTask *task_new(RwTaskHost *host, Rw__Task *wanted)
{
    RwTask *task = g_new(RwTask, 1);
    *task = (RwTask){host, wanted, RW_NEW(task_status), .meter = rw_meter_new(wanted->share->cpus)};
    rw_set_string(&task->status->name, wanted->name);
    rw_set_string(&task->status->job, wanted->job);
    return task;
}

void rw_task_free(RwTask *task)
{
    g_clear_handle_id(&task->sweeper, g_source_remove);
    g_clear_pointer(&task->link, rw_link_free);
    rw_meter_free(task->meter);
    rw_message_free(task->wanted);
    rw_message_free(task->status);
    g_free(task->cgroup);
    g_free(task);
}

const Rw__TaskStatus *rw_task_status(const RwTask *task)
{
    return task->status;
}

static bool has_ended(const RwTask *task)
{
    return task->status->phase == RW__TASK_STATUS__PHASE__ENDED;
}

static void end_without_status(RwTask *task, const char *reason)
{
    RW_REPLACE(task->status->outcome, RW_NEW(outcome));
    rw_set_string(&task->status->outcome->reason, reason);
    task->status->outcome->cancelled = task->wanted->stop;
    task->status->phase = RW__TASK_STATUS__PHASE__ENDED;
    task->status->end_time = rw_now();
    rw_executor_changed(&task->host->executor);
}

static void on_status(const void *message, void *data)
{
    RwTask *task = data;
    RW_REPLACE(task->status, rw_message_copy(message));
    if (task->status->answer != NULL)
        rw_meter_move(task->meter, task->status->cpus);
    if (task->status->outcome != NULL)
        rw_meter_charge_total(task->meter, task->status->outcome->cpu_seconds, task->host->usage);
    rw_executor_changed(&task->host->executor);
}

static const char *boot_id(void)
{
    static char *id;
    id = id ?: rw_file_read("/proc/sys/kernel/random/boot_id", NULL, NULL) ?: g_strdup("unknown");
    return g_strchomp(id);
}

static bool is_of_this_boot(const RwTask *task)
{
    return g_str_equal(task->wanted->boot, boot_id());
}

static void end_unsupervised(RwTask *task)
{
    bool lost = !is_of_this_boot(task);
    end_without_status(task, !lost ? "its supervisor was killed"
                             : *task->wanted->boot != '\0'
                                 ? "its node restarted"
                                 : "its node has lost the record of it, so its result is unknown");
    task->status->outcome->lost = lost;
}

/* The supervisor is gone, so its orphans are found by their cgroup and their environment. */
static gboolean sweep(gpointer data)
{
    RwTask *task = data;
    g_autofree char *mark = g_strconcat(RW_TASK_VARIABLE "=", task->wanted->name, NULL);
    g_autoptr(GArray) orphans = rw_process_find_marked(mark);
    for (guint i = 0; i < orphans->len; i++)
        kill(g_array_index(orphans, RwProcess, i).pid, SIGKILL);
    if (orphans->len + (task->cgroup != NULL ? rw_cgroup_kill(task->cgroup) : 0) > 0)
        return G_SOURCE_CONTINUE;
    task->sweeper = 0;
    end_unsupervised(task);
    return G_SOURCE_REMOVE;
}

static Rw__TaskStatus *read_status(const RwTask *task)
{
    return rw_folder_read(task->wanted->name, RW_TASK_STATUS, &rw__task_status__descriptor, NULL);
}

static void on_supervisor_gone(void *data)
{
    RwTask *task = data;
    g_clear_pointer(&task->link, rw_link_free);
    if (has_ended(task))
        return;
    rw_auto Rw__TaskStatus *last = read_status(task);
    /* One that was cut short may lack its outcome. */
    if (last != NULL && (last->phase != RW__TASK_STATUS__PHASE__ENDED || last->outcome != NULL))
        on_status(last, task);
    if (!has_ended(task))
        task->sweeper = g_timeout_add(SWEEP_MS, sweep, task);
}

static bool connect_to_supervisor(RwTask *task, GError **error)
{
    static const RwLinkHandler handler = {on_status, on_supervisor_gone};
    g_autofree char *path = rw_folder_record(task->wanted->name, RW_TASK_SOCKET);
    int socket = rw_socket_connect(path, error);
    if (socket >= 0)
        task->link = rw_link_new(socket, &rw__task_status__descriptor, &handler, task);
    return socket >= 0;
}

static bool apply_cpuset(RwTask *task, GError **error)
{
    return task->cgroup == NULL ||
           rw_folder_apply_cpuset(task->wanted->name, task->wanted->share, task->status, error);
}

static void reap(GPid pid G_GNUC_UNUSED, int status G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

/* It gets the listening socket as its standard input. From then on, a refused connection means
 * that it is dead, with no race and no process ID to mistake. */
static bool spawn_supervisor(RwTask *task, GError **error)
{
    g_autofree char *path = rw_folder_record(task->wanted->name, RW_TASK_SOCKET);
    g_autofree char *program = rw_sibling_program("rankwise-supervisor");
    rw_autofd int listener = rw_socket_listen(path, error);
    GPid pid;
    if (listener < 0 || !connect_to_supervisor(task, error) ||
        !g_spawn_async_with_fds(NULL, (char *[]){program, task->wanted->name, NULL}, NULL,
                                G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL,
                                NULL, &pid, listener, -1, -1, error))
        return false;
    g_child_watch_add(pid, reap, NULL);
    task->status->pid = pid;
    return true;
}

static bool launch(RwTask *task, GError **error)
{
    rw_set_string(&task->wanted->boot, boot_id());
    if (!rw_folder_create(task->wanted, task->host->topology, &task->host->cgroups, error))
        return false;
    task->cgroup = rw_folder_follow(task->wanted->name, RW_TASK_CGROUP);
    return apply_cpuset(task, error) && spawn_supervisor(task, error);
}

RwTask *rw_task_start(RwTaskHost *host, const Rw__Task *wanted)
{
    RwTask *task = task_new(host, rw_message_copy(wanted));
    g_autoptr(GError) error = NULL;
    if (wanted->command == NULL)
        task->sweeper = g_timeout_add(SWEEP_MS, sweep, task);
    else if (wanted->stop)
        end_without_status(task, "cancelled before it started");
    else if (!launch(task, &error))
        end_without_status(task, error->message);
    return task;
}

RwTask *rw_task_adopt(RwTaskHost *host, const char *name)
{
    rw_auto Rw__Task *wanted = rw_folder_read(name, RW_TASK_FILE, &rw__task__descriptor, NULL);
    if (wanted == NULL || wanted->share == NULL || !g_str_equal(wanted->name, name)) {
        /* Damaged, as after a power cut. The name is enough to report on it. */
        RW_REPLACE(wanted, RW_NEW(task));
        wanted->share = RW_NEW(share);
        rw_set_string(&wanted->name, name);
        rw_take_string(&wanted->job, g_strndup(name, strcspn(name, "-")));
    }
    RwTask *task = task_new(host, g_steal_pointer(&wanted));
    if (*task->wanted->share->cpus != '\0')
        task->cgroup = rw_folder_follow(name, RW_TASK_CGROUP);
    if (connect_to_supervisor(task, NULL)) {
        /* One that is suspended, or still starting, does not say who it is. */
        rw_auto Rw__TaskStatus *first = read_status(task);
        task->status->pid = first != NULL ? first->pid : 0;
        return task;
    }

    g_autofree char *status = rw_folder_record(name, RW_TASK_STATUS);
    /* A power cut may have taken the status of a program that did start. */
    if (access(status, F_OK) == 0 || (*task->wanted->boot != '\0' && !is_of_this_boot(task))) {
        on_supervisor_gone(task);
        return task;
    }
    rw_task_free(task);
    rw_folder_remove(name);
    return NULL;
}

void rw_task_stop(RwTask *task)
{
    task->wanted->stop = true;
    task->stop_time = task->stop_time ?: rw_now();
    if (task->link != NULL)
        rw_link_send(task->link, task->wanted);
}

/* Without the topology, the supervisor refuses. */
void rw_task_offer(RwTask *task, const Rw__Task__Offer *offer)
{
    const Rw__Task__Offer *earlier = task->wanted->offer;
    if (task->link == NULL || (earlier != NULL && earlier->number == offer->number))
        return;
    g_autoptr(GError) error = NULL;
    rw_auto Rw__Task *next = rw_folder_task_after(task->wanted, offer);
    if (!rw_folder_write_topology(next, task->host->topology, &error))
        g_warning("job %s: %s", next->job, error->message);
    RW_REPLACE(task->wanted->offer, rw_message_copy(offer));
    rw_link_send(task->link, task->wanted);
}

/* Another user's supervisor can be suspended by them, and cannot end what they start with sudo.
 * Neither may keep a cancelled job on its cores. */
static void insist(const RwTask *task)
{
    const Rw__Command *command = task->wanted->command;
    if (task->link == NULL || task->status->pid <= 0 || has_ended(task) || command == NULL ||
        command->account == NULL)
        return;
    bool overdue = task->stop_time > 0 && rw_now() - task->stop_time > STOP_PATIENCE_SECONDS;
    kill(task->status->pid, overdue ? SIGKILL : SIGCONT);
}

void rw_task_extend(RwTask *task, double seconds)
{
    if (task->link == NULL || task->wanted->time_limit == 0 ||
        seconds <= task->wanted->grace_seconds)
        return;
    Rw__Task news = RW__TASK__INIT;
    news.grace_seconds = task->wanted->grace_seconds = seconds;
    rw_link_send(task->link, &news);
}

void rw_task_tick(RwTask *task)
{
    insist(task);
    if (task->link == NULL || task->status->phase != RW__TASK_STATUS__PHASE__RUNNING)
        return;
    g_autoptr(GError) error = NULL;
    bool ours_to_repair = task->wanted->resizable == RW__REQUEST__RESIZABLE__NO;
    if (ours_to_repair && !apply_cpuset(task, &error) && !task->astray)
        g_warning("job %s: %s", task->wanted->job, error->message);
    task->astray = error != NULL;
    rw_meter_charge_tree(task->meter, task->status->pid, task->host->usage);
}
