/* The limit on a user's calls, on a clock that moves only when it is told to. */
#include "common/error.h"
#include "common/file.h"
#include "coordinator/api/admin.h"

static gint64 now = G_USEC_PER_SEC;
static bool refused;

gint64 g_get_monotonic_time(void)
{
    return now;
}

static void take_answer(RwCall *call G_GNUC_UNUSED, const void *reply, const GError *error)
{
    refused = reply == NULL;
    if (refused) {
        g_assert_error(error, RW_ERROR, RW_ERROR_UNAVAILABLE);
        g_assert_nonnull(strstr(error->message, "5000 calls a second"));
    }
}

static int calls_until_refused(RwAdmin *admin, const char *user)
{
    const RwMethod *method = rw_admin_find_method("GetStatus", NULL);
    for (int count = 0; count < 100000; count++) {
        rw_admin_begin(
            admin,
            &(RwCall){method, user, rw_message_new(rw_method_request_type(method)), take_answer});
        if (refused)
            return count;
    }
    return -1;
}

static void test_each_user_has_a_burst_and_then_a_rate(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *database = g_build_filename(folder, "database", NULL);
    g_autoptr(RwEngine) engine = rw_engine_open(database, NULL);
    g_autoptr(RwRunner) runner = rw_local_runner_new(engine);
    g_autoptr(RwAdmin) admin = rw_admin_new(engine, runner, NULL);

    g_assert_cmpint(calls_until_refused(admin, "first"), ==, 50000);
    g_assert_cmpint(calls_until_refused(admin, "second"), ==, 50000);
    g_assert_cmpint(calls_until_refused(admin, "first"), ==, 0);
    now += G_USEC_PER_SEC;
    g_assert_cmpint(calls_until_refused(admin, "first"), ==, 5000);
    rw_remove_tree(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rate/calls", test_each_user_has_a_burst_and_then_a_rate);
    return g_test_run();
}
