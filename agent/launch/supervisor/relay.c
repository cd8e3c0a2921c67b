#include "agent/launch/supervisor/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "common/error.h"
#include "common/file.h"

enum {
    /* The caller has the whole stream, which may be far more than the state directory holds. */
    MAX_COPY_BYTES = 16 << 20
};

typedef struct {
    RwRelay *relay;
    int outlet;
    int terminal; /* or -1 */
    size_t logged;
    int failure; /* an errno */
    GThread *thread;
} Pump;

struct RwRelay {
    RwLog log;
    int finishing; /* an eventfd */
    Pump pumps[2];
};

RwRelay *rw_relay_new(RwLog log, const int *terminal, int inlets[2], GError **error)
{
    g_autofree RwRelay *relay = g_new0(RwRelay, 1);
    int pipes[2][2];
    relay->finishing = eventfd(0, EFD_CLOEXEC);
    relay->log = log;
    if (pipe2(pipes[0], O_CLOEXEC) < 0 || pipe2(pipes[1], O_CLOEXEC) < 0) {
        rw_set_errno_error(error, "cannot make a pipe");
        return NULL;
    }
    for (int i = 0; i < 2; i++) {
        relay->pumps[i] = (Pump){relay, pipes[i][0], terminal != NULL ? terminal[i] : -1};
        inlets[i] = pipes[i][1];
    }
    return g_steal_pointer(&relay);
}

static void write_log(Pump *pump, const char *data, size_t size)
{
    static const char note[] = "\nrankwise: the rest went only to `rankwise run`\n";
    if (pump->terminal < 0) {
        if (!rw_log_write(&pump->relay->log, data, size))
            pump->failure = errno;
    } else if (pump->logged < MAX_COPY_BYTES) {
        pump->logged += size;
        if (rw_log_write(&pump->relay->log, data, size) && pump->logged >= MAX_COPY_BYTES)
            rw_log_write(&pump->relay->log, note, strlen(note));
    }
}

/* Stops at the end of the pipe, or once it is empty after the job: an outsider may hold it open. */
static gpointer run_pump(gpointer data)
{
    Pump *pump = data;
    struct pollfd watched[] = {{pump->outlet, POLLIN}, {pump->relay->finishing, POLLIN}};
    char buffer[65536];
    ssize_t size;
    while (poll(watched, G_N_ELEMENTS(watched), -1) > 0 && watched[0].revents != 0 &&
           (size = read(pump->outlet, buffer, sizeof buffer)) > 0) {
        write_log(pump, buffer, (size_t)size);
        if (pump->terminal >= 0 && !rw_write_all(pump->terminal, buffer, (size_t)size)) {
            pump->failure = errno == EPIPE ? 0 : errno;
            break; /* the job now meets a broken pipe, as it would have without us */
        }
    }
    rw_close(&pump->outlet);
    rw_close(&pump->terminal);
    return NULL;
}

void rw_relay_start(RwRelay *relay)
{
    for (int i = 0; i < 2; i++)
        relay->pumps[i].thread = g_thread_new("relay", run_pump, &relay->pumps[i]);
}

bool rw_relay_finish(RwRelay *relay, GError **error)
{
    eventfd_write(relay->finishing, 1);
    for (int i = 0; i < 2; i++)
        g_thread_join(relay->pumps[i].thread);
    int failure = relay->pumps[0].failure ?: relay->pumps[1].failure;
    close(relay->log.fd);
    close(relay->finishing);
    g_free(relay);
    errno = failure;
    return failure == 0 || rw_fail_errno(error, "some of its output was lost");
}
