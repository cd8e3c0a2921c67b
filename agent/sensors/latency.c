/* Round trips to the nodes that the coordinator names.
 *
 * A probe is a TCP connection that carries nothing. The two kernels do the handshake and one of
 * them times it, so busy cores at either end do not count, and there is no protocol to get wrong.
 */
#include <errno.h>
#include <glib-unix.h>
#include <linux/tcp.h>
#include <math.h>
#include <netdb.h>

#include "agent/sensors/sensor.h"

enum {
    RECENT = 5, /* the first of a peer's probes come with each sample, to fill these */
    MOST_PEERS = 64,
};
static const double PROBE_SECONDS = 60, PATIENCE_SECONDS = 3;
/* A smaller change is not worth a message. */
static const double NEWSWORTHY = 0.2;

typedef struct {
    Rw__Briefing__Peer *who;
    int socket; /* of the probe under way, or -1 */
    double age; /* of the last probe */
    unsigned probes;
    double recent[RECENT]; /* 0 for no answer */
    double reported;
} Peer;

typedef struct {
    int listener;
    guint watch;
    GPtrArray *peers;
} Prober;

typedef struct addrinfo Address;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Address, freeaddrinfo)

/* IP:PORT, with or without brackets around an IPv6 address. Never asks a name server. */
static Address *parse_address(const char *text)
{
    g_autofree char *host = g_strdelimit(g_strdup(text), "[]", ' ');
    char *port = strrchr(host, ':');
    Address *address = NULL;
    if (port == NULL)
        return NULL;
    *port++ = '\0';
    Address hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    return getaddrinfo(g_strstrip(host), port, &hints, &address) == 0 ? address : NULL;
}

static int open_socket(const Address *address)
{
    return socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static gboolean hang_up(int listener, GIOCondition condition G_GNUC_UNUSED,
                        gpointer data G_GNUC_UNUSED)
{
    rw_autofd int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    return G_SOURCE_CONTINUE;
}

static bool start_listening(Prober *prober, const RwSensorHost *host, GError **error)
{
    g_autoptr(Address) address = parse_address(host->probe_address);
    if (address == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not an IP:PORT", host->probe_address);
    rw_autofd int fd = open_socket(address);
    char port[NI_MAXSERV];
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, address->ai_addr, &address->ai_addrlen) < 0 ||
        getnameinfo(address->ai_addr, address->ai_addrlen, NULL, 0, port, sizeof port,
                    NI_NUMERICSERV) != 0)
        return rw_fail_errno(error, "cannot listen on %s", host->probe_address);
    int length = (int)(strrchr(host->probe_address, ':') - host->probe_address);
    rw_set_printf(&host->survey->probe_address, "%.*s:%s", length, host->probe_address, port);
    prober->listener = g_steal_fd(&fd);
    prober->watch = g_unix_fd_add(prober->listener, G_IO_IN, hang_up, NULL);
    return true;
}

static void begin_probe(Peer *peer)
{
    g_autoptr(Address) address = parse_address(peer->who->address);
    peer->age = 0;
    peer->socket = address != NULL ? open_socket(address) : -1;
    if (peer->socket >= 0 && connect(peer->socket, address->ai_addr, address->ai_addrlen) < 0 &&
        errno != EINPROGRESS)
        rw_close(&peer->socket);
    if (peer->socket < 0)
        peer->recent[peer->probes++ % RECENT] = 0;
}

static void end_probe(Peer *peer)
{
    struct tcp_info facts = {.tcpi_min_rtt = UINT32_MAX};
    getsockopt(peer->socket, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof facts});
    bool answered = facts.tcpi_min_rtt != UINT32_MAX && facts.tcpi_bytes_acked > 0;
    if (!answered && peer->age < PATIENCE_SECONDS)
        return;
    peer->recent[peer->probes++ % RECENT] = answered ? MAX(facts.tcpi_min_rtt, 1) / 1e6 : 0;
    rw_close(&peer->socket);
}

/* The first probe may have waited for ARP, so it says nothing alone. */
static void revise(Peer *peer)
{
    double least = 0;
    for (int i = 0; i < RECENT && peer->probes > 1; i++)
        if (peer->recent[i] > 0 && (least == 0 || peer->recent[i] < least))
            least = peer->recent[i];
    if (fabs(least - peer->reported) > NEWSWORTHY * peer->reported)
        peer->reported = least;
}

static void advance(Peer *peer, double seconds)
{
    peer->age += seconds;
    if (peer->socket >= 0)
        end_probe(peer);
    if (peer->socket < 0 && (peer->probes < RECENT || peer->age >= PROBE_SECONDS))
        begin_probe(peer);
    revise(peer);
}

static bool report(const Prober *prober, Rw__Survey *survey, GError **error)
{
    while (survey->n_latencies > 0)
        rw_message_free(survey->latencies[--survey->n_latencies]);
    const Peer *silent = NULL;
    for (guint i = 0; prober->peers != NULL && i < prober->peers->len; i++) {
        const Peer *peer = prober->peers->pdata[i];
        if (peer->reported > 0) {
            Rw__Latency *latency = RW_NEW(latency);
            rw_set_string(&latency->node, peer->who->node);
            latency->round_trip_seconds = peer->reported;
            RW_APPEND(survey, latencies, latency);
        } else if (peer->probes > 1) {
            silent = peer;
        }
    }
    return silent == NULL || rw_fail(error, RW_ERROR_FAILED, "node %s does not answer at %s",
                                     silent->who->node, silent->who->address);
}

static bool read_latency(void *state, const RwSensorHost *host, RwInterval *interval,
                         GError **error)
{
    Prober *prober = state;
    if (host->probe_address == NULL)
        return rw_fail(error, RW_ERROR_REFUSED, "not needed on one machine");
    if (prober->watch == 0 && !start_listening(prober, host, error))
        return false;
    for (guint i = 0; prober->peers != NULL && i < prober->peers->len; i++)
        advance(prober->peers->pdata[i], interval->seconds);
    return report(prober, host->survey, error);
}

static void free_peer(gpointer data)
{
    g_autofree Peer *peer = data;
    rw_close(&peer->socket);
    rw_message_free(peer->who);
}

static Peer *take_peer(GPtrArray *known, const Rw__Briefing__Peer *who)
{
    for (guint i = 0; known != NULL && i < known->len; i++) {
        const Peer *peer = known->pdata[i];
        if (g_str_equal(peer->who->node, who->node) &&
            g_str_equal(peer->who->address, who->address))
            return g_ptr_array_steal_index_fast(known, i);
    }
    return g_memdup2(&(Peer){rw_message_copy(who), -1}, sizeof(Peer));
}

static void assign(void *state, const RwSensorHost *host G_GNUC_UNUSED,
                   const Rw__Assignment *assignment)
{
    Prober *prober = state;
    const Rw__Briefing *briefing = assignment->briefing;
    if (briefing == NULL)
        return;
    g_autoptr(GPtrArray) known = prober->peers;
    prober->peers = g_ptr_array_new_with_free_func(free_peer);
    RW_EACH_OF (Rw__Briefing__Peer, who, briefing->peers, MIN(briefing->n_peers, MOST_PEERS))
        g_ptr_array_add(prober->peers, take_peer(known, who));
}

static void clear(void *state)
{
    Prober *prober = state;
    if (prober->watch != 0) {
        g_source_remove(prober->watch);
        close(prober->listener);
    }
    g_clear_pointer(&prober->peers, g_ptr_array_unref);
}

const RwSensor rw_sensor_latency = {
    .name = "tcp",
    .measures = "latency between nodes",
    .remedy = "let the agents reach each other's --probe-address over TCP",
    .read = read_latency,
    .state_size = sizeof(Prober),
    .clear = clear,
    .assign = assign,
};
