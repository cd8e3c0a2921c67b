/* Watches, against a stand-in server; or, given a namespace in RANKWISE_TEST_NAMESPACE, against the
 * real one that KUBECONFIG names. */
#include "common/error.h"
#include "common/kube/watch.h"
#include "tests/unit/support/api_server.h"

static ApiServer server;
static GString *seen; /* "+a" for new, "~a" for changed, "-a" for gone, "." for synced */

#define EXPECT(pattern) api_server_expect(&server, pattern)
#define OBJECT(name, uid, version)                                                                 \
    "{'metadata': {'name': '" name "', 'uid': '" uid "', 'resourceVersion': '" version "'}}"
#define EVENT(type, object) "{'type': '" type "', 'object': " object "}\n"
#define LIST(version, items)                                                                       \
    "{'metadata': {'resourceVersion': '" version "'}, 'items': [" items "]}"

static void on_change(json_t *before, json_t *after, void *data G_GNUC_UNUSED)
{
    const char *mark = before == NULL ? "+" : after == NULL ? "-" : "~";
    g_string_append_printf(seen, "%s%s", mark, RW_TEXT_AT(after ?: before, "metadata", "name"));
}

static void on_synced(void *data G_GNUC_UNUSED)
{
    g_string_append_c(seen, '.');
}

static const RwKubeWatchHandler handler = {on_change, on_synced};

static void await_changes(const char *expected)
{
    while (seen->len < strlen(expected))
        g_main_context_iteration(NULL, TRUE);
    g_assert_cmpstr(seen->str, ==, expected);
    g_string_truncate(seen, 0);
}

static ApiRequest open_stream(const char *version)
{
    g_autofree char *pattern = g_strdup_printf("GET /x?resourceVersion=%s&watch=true*", version);
    ApiRequest stream = EXPECT(pattern);
    api_begin(&stream, 200, "");
    return stream;
}

static void test_resume(void)
{
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    g_autoptr(RwKubeWatch) watch = rw_kube_watch_new(kube, "/x", &handler, NULL);
    api_reply(EXPECT("GET /x?limit*"), 200, LIST("5", OBJECT("a", "1", "3")));
    await_changes("+a.");

    ApiRequest stream = open_stream("5");
    api_write(&stream, EVENT("ADDED", OBJECT("b", "2", "6")) "{'type': 'MODI");
    await_changes("+b");
    api_write(&stream, "FIED', 'object': " OBJECT("a", "1", "7") "}\n");
    api_write(&stream, EVENT("BOOKMARK", OBJECT("", "", "9")) "{'type': 'cut short");
    api_end(stream);
    stream = open_stream("9");
    api_write(&stream, EVENT("DELETED", OBJECT("b", "2", "10")));
    await_changes("~a-b");
    g_assert_null(rw_kube_watch_get(watch, NULL, "b"));
    g_assert_cmpstr(RW_TEXT_AT(rw_kube_watch_get(watch, NULL, "a"), "metadata", "resourceVersion"),
                    ==, "7");

    api_end(stream);
    g_test_expect_message(NULL, G_LOG_LEVEL_WARNING, "cannot watch /x*");
    api_reply(EXPECT("*resourceVersion=10*"), 500, "{}");
    api_end(open_stream("10"));
    g_test_assert_expected_messages();
}

static void test_relist(void)
{
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    g_autoptr(RwKubeWatch) watch = rw_kube_watch_new(kube, "/x", &handler, NULL);
    api_reply(EXPECT("GET /x?limit*"), 200,
              LIST("5", OBJECT("a", "1", "1") "," OBJECT("b", "2", "2") "," OBJECT("c", "3", "3")));
    await_changes("+a+b+c.");

    ApiRequest stream = open_stream("5");
    api_write(&stream, EVENT("ERROR", "{'code': 410}"));
    api_reply(EXPECT("GET /x?limit*"), 200,
              LIST("9", OBJECT("a", "1", "1") "," OBJECT("c", "4", "8")));
    await_changes("-b-c+c");
    api_end(stream);

    api_reply(EXPECT("*resourceVersion=9*"), 410, "{}");
    api_reply(EXPECT("GET /x?limit*"), 200, LIST("12", OBJECT("a", "1", "11")));
    await_changes("-c~a");
    g_assert_null(rw_kube_watch_get(watch, NULL, "c"));
    api_end(open_stream("12"));
}

enum {
    NAMES = 6
};

static char *format_object(int name, int version)
{
    return g_strdup_printf("{'metadata': {'name': '%d', 'resourceVersion': '%d'}}", name, version);
}

static void serve_list(const int *versions, int now)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_string_printf(list, "{'metadata': {'resourceVersion': '%d'}, 'items': [", now);
    for (int name = 0, count = 0; name < NAMES; name++) {
        g_autofree char *object = format_object(name, versions[name]);
        if (versions[name] > 0)
            g_string_append_printf(list, "%s%s", count++ ? "," : "", object);
    }
    api_reply(EXPECT("GET /x?limit*"), 200, g_string_append(list, "]}")->str);
}

static void change_at_random(GRand *random, int *versions, int now, const ApiRequest *stream)
{
    int name = g_rand_int_range(random, 0, NAMES);
    bool deleted = versions[name] > 0 && g_rand_boolean(random);
    g_autofree char *object = format_object(name, now);
    g_autofree char *event =
        g_strdup_printf("{'type': '%s', 'object': %s}\n", deleted ? "DELETED" : "MODIFIED", object);
    versions[name] = deleted ? 0 : now;
    if (stream != NULL)
        api_write(stream, event);
}

/* Whatever streams break and whatever history is lost, the cache is right when a stream opens. */
static void test_convergence(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    g_autoptr(RwKubeWatch) watch = rw_kube_watch_new(kube, "/x", &(RwKubeWatchHandler){0}, NULL);
    int versions[NAMES] = {0}, now = 1;
    serve_list(versions, now);
    for (int round = 0; round < 60; round++) {
        g_autofree char *version = g_strdup_printf("%d", now);
        ApiRequest stream = open_stream(version);
        for (int name = 0; name < NAMES; name++) {
            json_t *object = rw_kube_watch_get(watch, NULL, (char[]){(char)('0' + name), '\0'});
            g_assert_cmpint(strtol(RW_TEXT_AT(object, "metadata", "resourceVersion"), NULL, 10), ==,
                            versions[name]);
        }
        for (int left = g_rand_int_range(random, 1, 8); left > 0; left--)
            change_at_random(random, versions, ++now, &stream);
        if (g_rand_boolean(random)) {
            for (int left = g_rand_int_range(random, 1, 8); left > 0; left--)
                change_at_random(random, versions, ++now, NULL);
            api_write(&stream, g_rand_boolean(random) ? EVENT("ERROR", "{'code': 410}") : "junk\n");
            serve_list(versions, now);
        }
        api_end(stream);
    }
}

/* A user's MPIJob may hold any of these, and the API server passes them on. */
static void test_an_odd_object_hides_no_other(void)
{
    g_autofree char *opening = g_strnfill(9000, '['), *closing = g_strnfill(9000, ']');
    g_autofree char *deep = g_strconcat(opening, "']'", closing, NULL);
    const char *const oddities[] = {"10000000000000000000", "{'\\u0000': '\\\\u0000'}", deep};
    RW_EACH_OF (const char, oddity, oddities, G_N_ELEMENTS(oddities)) {
        g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
        G_GNUC_UNUSED g_autoptr(RwKubeWatch) watch = rw_kube_watch_new(kube, "/x", &handler, NULL);
        g_autofree char *list = g_strdup_printf(
            LIST("1", "{'spec': %s, 'metadata': {'name': 'a'}}, " OBJECT("b", "2", "1")), oddity);
        g_autofree char *event =
            g_strdup_printf(EVENT("ADDED", "{'spec': %s, 'metadata': {'name': 'c'}}"), oddity);
        api_reply(EXPECT("GET /x*"), 200, list);
        ApiRequest stream = open_stream("1");
        api_write(&stream, event);
        await_changes("+a+b.+c");
        api_end(stream);
    }
}

static void count_reply(json_t *reply G_GNUC_UNUSED, const GError *error, void *left)
{
    g_assert_no_error(error);
    --*(int *)left;
}

static void test_real(gconstpointer space)
{
    enum {
        MORE_THAN_A_PAGE = 520
    };
    g_autoptr(RwKube) kube = rw_kube_new(NULL);
    g_autofree char *path = rw_kube_path(&(RwKubeKind){"/api/v1", "podtemplates"}, space, NULL);
    int left = MORE_THAN_A_PAGE;
    for (int i = 0; i < MORE_THAN_A_PAGE; i++) {
        g_autoptr(json_t) object =
            json_pack("{s{so} s{s{s[{ss ss}]}}}", "metadata", "name", json_sprintf("t%d", i),
                      "template", "spec", "containers", "name", "a", "image", "b");
        rw_kube_call(kube, RW_KUBE_CREATE, path, object, count_reply, &left);
    }
    while (left > 0)
        g_main_context_iteration(NULL, TRUE);

    g_autoptr(RwKubeWatch) watch = rw_kube_watch_new(kube, path, &handler, NULL);
    while (!rw_kube_watch_is_synced(watch))
        g_main_context_iteration(NULL, TRUE);
    g_autoptr(GPtrArray) all = rw_kube_watch_list(watch);
    g_assert_cmpuint(all->len, ==, MORE_THAN_A_PAGE);
    g_string_truncate(seen, 0);

    g_autoptr(GError) error = NULL;
    g_autofree char *one = g_strconcat(path, "/t7", NULL);
    g_autoptr(json_t) stale = json_incref(rw_kube_watch_get(watch, space, "t7"));
    g_autoptr(json_t) patch = json_pack("{s{s{ss}}}", "metadata", "labels", "a", "b");
    json_decref(rw_kube_call_sync(kube, RW_KUBE_MERGE_PATCH, one, patch, NULL));
    g_assert_null(rw_kube_call_sync(kube, RW_KUBE_REPLACE, one, stale, &error));
    g_assert_error(error, RW_ERROR, RW_ERROR_CONFLICT);
    rw_kube_call(kube, RW_KUBE_DELETE, one, NULL, NULL, NULL);
    await_changes("~t7-t7");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    seen = g_string_new(NULL);
    const char *space = g_getenv("RANKWISE_TEST_NAMESPACE");
    if (space != NULL) {
        g_test_add_data_func("/watch/real", space, test_real);
        return g_test_run();
    }
    api_server_start(&server);
    g_test_add_func("/watch/resume", test_resume);
    g_test_add_func("/watch/relist", test_relist);
    g_test_add_func("/watch/convergence", test_convergence);
    g_test_add_func("/watch/odd-objects", test_an_odd_object_hides_no_other);
    int status = g_test_run();
    api_server_stop(&server);
    return status;
}
