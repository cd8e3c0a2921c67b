#include "agent/enforce/pods/nri.h"

#include "agent/enforce/pods/ttrpc.h"
#include "common/link.h"
#include "rankwise/v1/nri.pb-c.h"

#define RUNTIME "nri.pkg.api.v1alpha1.Runtime"
#define NEW(name) rw_message_new(&nri__##name##__descriptor)
#define UNPACK(name, bytes)                                                                        \
    rw_message_unpack(&nri__##name##__descriptor, (bytes).data, (bytes).len, NULL)

enum {
    CREATE_CONTAINER = 4, /* events */
    START_CONTAINER = 6,
    FAREWELL_MS = 2000,
};

struct RwNri {
    char *path;
    RwTtrpc *ttrpc;
    bool synchronized;
    const RwNriHandler *handler;
    void *data;
};

/* A quota of 0 is left as it is, and -1 is none. */
static Nri__Resources *make_resources(const char *cpus, const char *mems, int64_t quota)
{
    Nri__Resources *resources = NEW(resources);
    Nri__Resources__Cpu *cpu = resources->cpu = NEW(resources__cpu);
    rw_set_string(&cpu->cpus, cpus);
    rw_set_string(&cpu->mems, mems);
    if (quota != 0) {
        cpu->quota = NEW(resources__cpu__quota);
        cpu->quota->value = quota;
    }
    return resources;
}

static void *configure(RwNri *nri G_GNUC_UNUSED, ProtobufCBinaryData payload G_GNUC_UNUSED)
{
    Nri__Subscription *subscription = NEW(subscription);
    subscription->events = 1 << (CREATE_CONTAINER - 1) | 1 << (START_CONTAINER - 1);
    return subscription;
}

/* Containers that run already are found in the cgroup tree, so the list is not needed. */
static void *synchronize(RwNri *nri, ProtobufCBinaryData payload)
{
    rw_auto Nri__Synchronize *request = UNPACK(synchronize, payload);
    Nri__Synchronized *reply = NEW(synchronized);
    reply->more = request != NULL && request->more;
    nri->synchronized = !reply->more;
    if (nri->synchronized)
        g_message("registered with the container runtime through NRI");
    return reply;
}

static int64_t quota_of(const Nri__Creation__Container *container)
{
    const Nri__Resources *resources = container->system ? container->system->resources : NULL;
    const Nri__Resources__Cpu *cpu = resources != NULL ? resources->cpu : NULL;
    return cpu != NULL && cpu->quota != NULL ? MAX(cpu->quota->value, 0) : 0;
}

static bool has_hooked_gpus(const Nri__Creation__Container *container)
{
    g_auto(GStrv) environment = rw_bytes_to_strv(container->environment, container->n_environment);
    return *(g_environ_getenv(environment, "NVIDIA_VISIBLE_DEVICES") ?: "") != '\0';
}

/* Never an error, which would fail the container. */
static void *create_container(RwNri *nri, ProtobufCBinaryData payload)
{
    rw_auto Nri__Creation *request = UNPACK(creation, payload);
    Nri__Created *reply = NEW(created);
    if (request == NULL || request->pod == NULL || request->container == NULL)
        return reply;
    const Nri__Creation__Container *container = request->container;
    const Rw__Task__Pod *pod =
        nri->handler->creating(&(RwNriContainer){request->pod->uid, container->id, container->name,
                                                 quota_of(container), !has_hooked_gpus(container)},
                               nri->data);
    if (pod != NULL) {
        reply->adjustment = NEW(created__adjustment);
        reply->adjustment->system = NEW(created__linux);
        reply->adjustment->system->resources =
            make_resources(pod->cpus, pod->mems, pod->exclusive ? -1 : 0);
    }
    return reply;
}

static void *acknowledge(RwNri *nri G_GNUC_UNUSED, ProtobufCBinaryData payload G_GNUC_UNUSED)
{
    return NEW(created); /* any message with nothing set is empty on the wire */
}

static void *start_container(RwNri *nri, ProtobufCBinaryData payload)
{
    nri->handler->starting(nri->data);
    return acknowledge(nri, payload);
}

static void *serve(const char *method, ProtobufCBinaryData payload, void *nri)
{
    static const struct {
        const char *name;
        void *(*serve)(RwNri *nri, ProtobufCBinaryData payload);
    } methods[] = {
        {"Configure", configure},
        {"Synchronize", synchronize},
        {"CreateContainer", create_container},
        {"StartContainer", start_container},
        {"StateChange", start_container}, /* how older runtimes send the one event that we take */
        {"Shutdown", acknowledge},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(method, methods[i].name))
            return methods[i].serve(nri, payload);
    return NULL;
}

static void disconnect(void *data)
{
    RwNri *nri = data;
    nri->synchronized = false;
    g_clear_pointer(&nri->ttrpc, rw_ttrpc_free);
}

void rw_nri_connect(RwNri *nri)
{
    static const RwTtrpcHandler handler = {serve, disconnect};
    int socket = nri->ttrpc == NULL ? rw_socket_connect(nri->path, NULL) : -1;
    if (socket < 0)
        return;
    Nri__Registration registration = NRI__REGISTRATION__INIT;
    registration.name = "rankwise";
    registration.index = "50";
    nri->ttrpc = rw_ttrpc_new(socket, &handler, nri);
    rw_ttrpc_call(nri->ttrpc, RUNTIME, "RegisterPlugin", &registration);
}

void rw_nri_update(RwNri *nri, const char *id, const char *cpus, const char *mems, int64_t quota)
{
    if (!nri->synchronized)
        return;
    Nri__Updates__Update *update = NEW(updates__update);
    rw_set_string(&update->container_id, id);
    update->ignore_failure = true;
    update->system = NEW(updates__linux);
    update->system->resources = make_resources(cpus, mems, quota);
    rw_auto Nri__Updates *request = NEW(updates);
    RW_APPEND(request, updates, update);
    rw_ttrpc_call(nri->ttrpc, RUNTIME, "UpdateContainers", request);
}

RwNri *rw_nri_new(const char *socket_path, const RwNriHandler *handler, void *data)
{
    return g_memdup2(&(RwNri){g_strdup(socket_path), .handler = handler, .data = data},
                     sizeof(RwNri));
}

static gboolean give_up(gpointer timer)
{
    *(guint *)timer = 0;
    return G_SOURCE_REMOVE;
}

void rw_nri_free(RwNri *nri)
{
    guint timer = g_timeout_add(FAREWELL_MS, give_up, &timer);
    while (timer != 0 && nri->synchronized && rw_ttrpc_is_waiting(nri->ttrpc))
        g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&timer, g_source_remove);
    disconnect(nri);
    g_free(nri->path);
    g_free(nri);
}
