/* Users, who call the admin service, lose replies, and repeat themselves. */
#include <inttypes.h>

#include "common/error.h"
#include "common/units.h"
#include "tests/faults/world.h"
#include "tests/unit/support/core.h"

enum {
    MOST_OPEN = 40
};

typedef struct {
    RwCall call;
    World *world;
    Wish *wish;
    bool answered;
} Call;

#define ANY(world, ...)                                                                            \
    ((const char *[]){__VA_ARGS__})[below(world, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))]

static bool is_to(const RwCall *call, const char *method)
{
    return g_str_equal(call->method->name, method);
}

/* Replies come in no fixed order, so no dice are thrown here. */
static void on_answer(RwCall *base, const void *reply, const GError *error G_GNUC_UNUSED)
{
    Call *call = (Call *)base;
    Wish *wish = call->wish;
    const Rw__Job *job = reply;
    call->answered = true;
    if (job == NULL || disk_is_dead())
        return;
    uint64_t serial = g_ascii_strtoull(job->id, NULL, 10);
    REQUIRE(wish->serial == 0 || wish->serial == serial, "one key made jobs %s and %" PRIu64,
            job->id, wish->serial);
    wish->serial = serial;
    wish->is_cancelled |= is_to(base, "CancelJob");
    wish->may_be_held &= !is_to(base, "ReleaseJob");
}

/* Takes the request. */
static void begin(World *world, Wish *wish, const char *method, void *request)
{
    static const char *const USERS[] = {"a", "b", "c"};
    Call *call = g_new(Call, 1);
    *call = (Call){{.method = rw_admin_find_method(method, NULL),
                    .user = USERS[wish->number % G_N_ELEMENTS(USERS)],
                    .request = request,
                    .answer = on_answer},
                   world,
                   wish};
    wish->calling = true;
    g_ptr_array_add(world->calls, call);
    rw_admin_begin(world->admin, &call->call);
    if (mishap(world, 15)) {
        rw_call_clear(&call->call);
        call->answered = true;
    }
}

static void end_call(World *world, guint index)
{
    g_autofree Call *call = g_ptr_array_steal_index(world->calls, index);
    rw_call_clear(&call->call);
    call->wish->calling = false;
}

static RwText id_of(const Wish *wish)
{
    return rw_text("%" PRIu64, wish->serial);
}

static Rw__Request *any_request(World *world)
{
    const char *parts[5] = {NULL}; /* one by one, as C gives arguments no order */
    parts[0] = ANY(world, "ranks=1", "ranks=1", "ranks=1", "ranks=1", "ranks=1", "ranks=2",
                   "ranks=2", "ranks=1..4 resizable=memory", "ranks=3", "ranks=1 cores-per-rank=2");
    parts[0] = below(world, 20) > 0
                   ? parts[0]
                   : ANY(world, "ranks=12", "ranks=2..20", "ranks=2..20 resizable=restart");
    parts[1] = ANY(world, " app=x", " app=y time=1m", " app=z memory-per-rank=1G time=1h");
    parts[2] = ANY(world, "", "", " requeue=1", " requeue=3");
    parts[3] = ANY(world, "", "", " batch=p", " batch=q batch-limit=4");
    g_autofree char *options = g_strjoinv("", (char **)parts);
    return test_request_new(options);
}

static void make_wish(World *world)
{
    Wish *wish = &world->wishes[world->n_wishes];
    *wish = (Wish){world->n_wishes++, .submission = RW_NEW(submit_job_request),
                   .exit_code = NOT_EXITED};
    rw_set_printf(&wish->submission->key, "%u", wish->number);
    wish->submission->request = any_request(world);
    rw_set_string(&wish->submission->request->input, "same"); /* or the model takes half the time */
    Rw__Command *command = wish->submission->command = RW_NEW(command);
    command->directory = rw_bytes_from_string("/");
    command->program = rw_bytes_from_string("/bin/true");
    RW_APPEND(command, arguments, rw_bytes_from_string("true"));
    RW_APPEND(command, arguments, rw_bytes_from_string(wish->submission->key));

    const Wish *earlier = wish - below(world, MIN(world->n_wishes - world->audited, MOST_OPEN));
    if (earlier->serial != 0 && below(world, 8) == 0) {
        wish->after = earlier;
        RW_APPEND(wish->submission->request, after, g_strdup(id_of(earlier).text));
    }
    g_ptr_array_add(world->open, wish);
}

static void ask(World *world, Wish *wish, const char *method)
{
    Rw__JobRef *job = RW_NEW(job_ref);
    rw_set_string(&job->id, id_of(wish).text);
    wish->may_be_cancelled |= g_str_equal(method, "CancelJob");
    wish->may_be_held |= g_str_equal(method, "HoldJob");
    begin(world, wish, method, job);
}

static void resize(World *world, Wish *wish)
{
    Rw__ResizeJobRequest *asked = RW_NEW(resize_job_request);
    rw_set_string(&asked->id, id_of(wish).text);
    asked->ranks = 1 + below(world, 6);
    begin(world, wish, "ResizeJob", asked);
}

static void act(World *world, Wish *wish)
{
    int luck = below(world, 400);
    if (wish->serial == 0 || luck < 4)
        begin(world, wish, "SubmitJob", rw_message_copy(wish->submission));
    else if (wish->may_be_held && luck < 100)
        ask(world, wish, "ReleaseJob");
    else if (luck < 7)
        ask(world, wish, ANY(world, "CancelJob", "HoldJob", "GetJob"));
    else if (luck < 200 && wish->live != NULL && wish->submission->request->resizable)
        resize(world, wish);
}

void users_step(World *world)
{
    for (guint i = world->calls->len; i-- > 0;)
        if (((Call *)world->calls->pdata[i])->answered)
            end_call(world, i);
    for (int count = below(world, 12); count > 0; count--)
        if (world->open->len < MOST_OPEN && world->n_wishes < world->most_wishes)
            make_wish(world);
    RW_EACH (Wish, wish, world->open)
        if (!wish->calling)
            act(world, wish);
}

void users_hang_up(World *world)
{
    while (world->calls->len > 0)
        end_call(world, world->calls->len - 1);
}
