/* Requests and credentials, against a stand-in server. */
#include "common/error.h"
#include "tests/unit/support/api_server.h"

static ApiServer server;

#define EXPECT(pattern) api_server_expect(&server, pattern)

static void get(RwKube *kube, const char *path, RwKubeOutcome *outcome)
{
    *outcome = (RwKubeOutcome){0};
    rw_kube_call(kube, RW_KUBE_GET, path, NULL, rw_kube_keep_outcome, outcome);
}

static void assert_reply(RwKubeOutcome *outcome, const char *key, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = rw_kube_await(outcome, &error);
    g_assert_no_error(error);
    g_autofree char *text = json_dumps(RW_AT(reply, key), JSON_COMPACT | JSON_ENCODE_ANY);
    g_assert_cmpstr(text, ==, expected);
}

static void assert_failure(RwKubeOutcome *outcome, int code, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(rw_kube_await(outcome, &error));
    g_assert_error(error, RW_ERROR, code);
    if (!g_pattern_match_simple(pattern, error->message))
        g_error("expected %s, but got %s", pattern, error->message);
}

static void test_verbs(void)
{
    static const char *const expected[] = {
        [RW_KUBE_CREATE] = "POST /x *application/json*{\"a\":1}",
        [RW_KUBE_REPLACE] = "PUT /x *application/json*{\"a\":1}",
        [RW_KUBE_MERGE_PATCH] = "PATCH /x *application/merge-patch+json*",
        [RW_KUBE_STRATEGIC_PATCH] = "PATCH /x *application/strategic-merge-patch+json*",
        [RW_KUBE_JSON_PATCH] = "PATCH /x *application/json-patch+json*",
        [RW_KUBE_DELETE] = "DELETE /x *{\"a\":1}",
    };
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    g_autoptr(json_t) body = json_pack("{si}", "a", 1);
    for (RwKubeVerb verb = RW_KUBE_CREATE; verb <= RW_KUBE_DELETE; verb++) {
        RwKubeOutcome outcome = {0};
        rw_kube_call(kube, verb, "/x", body, rw_kube_keep_outcome, &outcome);
        api_reply(EXPECT(expected[verb]), 201, "{'b': 2}");
        assert_reply(&outcome, "b", "2");
    }
}

static void test_failures(void)
{
    static const int codes[][2] = {{403, RW_ERROR_FORBIDDEN}, {404, RW_ERROR_NOT_FOUND},
                                   {409, RW_ERROR_CONFLICT},  {410, RW_ERROR_REFUSED},
                                   {422, RW_ERROR_INVALID},   {500, RW_ERROR_UNAVAILABLE}};
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    RwKubeOutcome outcome;
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        get(kube, "/x", &outcome);
        api_reply(EXPECT("GET /x *"), codes[i][0], "{'message': 'because'}");
        assert_failure(&outcome, codes[i][1], "because");
    }
    get(kube, "/x", &outcome);
    api_reply(EXPECT("*"), 502, "<html>");
    assert_failure(&outcome, RW_ERROR_UNAVAILABLE, "*answered 502");
    get(kube, "/x", &outcome);
    api_reply(EXPECT("*"), 200, "{'cut");
    assert_failure(&outcome, RW_ERROR_FAILED, "the reply to /x is not JSON*");
    get(kube, "/x", &outcome);
    api_end(EXPECT("*"));
    assert_failure(&outcome, RW_ERROR_UNAVAILABLE, "cannot reach http://127.0.0.1*");
}

static void test_throttling(void)
{
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    RwKubeOutcome outcome;
    get(kube, "/x", &outcome);
    ApiRequest first = EXPECT("GET /x *");
    gint64 refused = g_get_monotonic_time();
    api_begin(&first, 429, "Retry-After: 2\r\n");
    api_end(first);
    api_reply(EXPECT("GET /x *"), 200, "{'b': 2}");
    g_assert_cmpint(g_get_monotonic_time() - refused, >=, 2 * G_TIME_SPAN_SECOND);
    assert_reply(&outcome, "b", "2");
}

static void test_concurrency(void)
{
    enum {
        AT_ONCE = 32,
        ALL = 50
    };
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    RwKubeOutcome outcomes[ALL], cancelled, other;
    ApiRequest held[AT_ONCE];
    for (int i = 0; i < ALL; i++)
        get(kube, i < AT_ONCE ? "/early" : "/late", &outcomes[i]);
    get(kube, "/cancelled", &cancelled);
    for (int i = 0; i < AT_ONCE; i++)
        held[i] = EXPECT("GET /early *");
    get(kube, "/apis/other/v1", &other);
    api_reply(EXPECT("GET /apis/other/v1 *"), 200, "{'b': 3}");
    assert_reply(&other, "b", "3");
    rw_kube_cancel(kube, &cancelled);
    for (int i = 0; i < ALL; i++)
        api_reply(i < AT_ONCE ? held[i] : EXPECT("GET /late *"), 200, "{'b': 2}");
    for (int i = 0; i < ALL; i++)
        assert_reply(&outcomes[i], "b", "2");
    g_assert_true(cancelled.reply == NULL && cancelled.error == NULL);
}

static void test_pages(void)
{
    static const char first[] = "{'items': [1, 2], 'metadata': {'continue': 'a+b'}}";
    g_autoptr(RwKube) kube = api_server_connect(&server, "{}");
    RwKubeOutcome outcome = {0};
    rw_kube_list(kube, "/x?s=1", NULL, rw_kube_keep_outcome, &outcome);
    api_reply(EXPECT("GET /x?s=1&limit=500 *"), 200, first);
    api_reply(EXPECT("GET /x?s=1&limit=500&continue=a%2Bb *"), 200, "{'items': [3]}");
    assert_reply(&outcome, "items", "[1,2,3]");

    outcome = (RwKubeOutcome){0};
    rw_kube_list(kube, "/x", NULL, rw_kube_keep_outcome, &outcome);
    api_reply(EXPECT("GET /x?limit=500 *"), 200, first);
    api_reply(EXPECT("*continue*"), 410, "{}");
    api_reply(EXPECT("GET /x *"), 200, "{'items': [2, 4]}");
    assert_reply(&outcome, "items", "[2,4]");
}

static void test_token_rotation(void)
{
    api_server_write(&server, "token", "old\n");
    g_autoptr(RwKube) kube = api_server_connect(&server, "{tokenFile: token}");
    api_server_write(&server, "token", "new\n");
    RwKubeOutcome outcome;
    get(kube, "/x", &outcome);
    api_reply(EXPECT("*Authorization: Bearer old\r\n*"), 401, "{}");
    api_reply(EXPECT("*Authorization: Bearer new\r\n*"), 401, "{'message': 'no'}");
    assert_failure(&outcome, RW_ERROR_UNAUTHENTICATED, "no");
}

static void test_plugin(void)
{
    api_server_write(
        &server, "plugin",
        "#!/bin/sh\ncase $KUBERNETES_EXEC_INFO in *ExecCredential*) ;; *) exit 1 ;; esac\n"
        "echo >>$0.runs\n"
        "printf '{\"status\": {\"token\": \"%s-%s-%s\", \"expirationTimestamp\": "
        "\"2001-01-01T00:00:00Z\"}}' $1 $WHO $(wc -l <$0.runs)\n");
    g_autoptr(RwKube) kube = api_server_connect(
        &server, "{exec: {command: ./plugin, args: [a], env: [{name: WHO, value: b}]}}");
    RwKubeOutcome outcome;
    get(kube, "/x", &outcome);
    api_reply(EXPECT("*Bearer a-b-2\r\n*"), 200, "{'b': 2}");
    assert_reply(&outcome, "b", "2");

    api_server_write(&server, "plugin", "#!/bin/sh\nexit 3\n");
    get(kube, "/x", &outcome);
    assert_failure(&outcome, RW_ERROR_UNAUTHENTICATED, "credential plugin *plugin: *3");
}

static void test_merging(void)
{
    api_server_write(&server, "a",
                     "\xef\xbb\xbf"
                     "current-context: one\r\ncontexts:\r\n- name: one\r\n"
                     "  context: &shared {cluster: c, user: u, namespace: first}\r\n"
                     "- {name: alias, context: *shared}\r\nusers: null\r\n");
    api_server_write(&server, "b",
                     "{\"current-context\": \"two\", \"contexts\": ["
                     "{\"name\": \"one\", \"context\": {\"namespace\": \"second\"}},"
                     "{\"name\": \"two\", \"context\": {\"cluster\": \"c\"}}],"
                     "\"clusters\": [{\"name\": \"c\"}], \"users\": [{\"name\": \"u\"}]}");
    g_autofree char *before = g_strdup(g_getenv("KUBECONFIG"));
    g_autofree char *list =
        g_strdup_printf("%s/a::%s/none:%s/b", server.folder, server.folder, server.folder);
    g_setenv("KUBECONFIG", list, TRUE);
    static const char *const cases[][2] = {{NULL, "first"}, {"alias", "first"}, {"two", "default"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RwKube) kube = rw_kube_new_in_context(cases[i][0], NULL);
        g_assert_cmpstr(rw_kube_namespace(kube), ==, cases[i][1]);
    }
    g_setenv("KUBECONFIG", before, TRUE);
}

#define CONTEXT "current-context: a\ncontexts: [{name: a, context: {cluster: b, user: c}}]\n"

static void test_bad_kubeconfigs(void)
{
    static const char *const cases[][2] = {
        {"", "*no current-context"},
        {"&a [*a, {*a : *a}]", "*no current-context"},
        {"a: 1\n b: [", "*config: line 2: *"},
        {"current-context: a", "*no context 'a'"},
        {CONTEXT, "*no cluster 'b'"},
        {CONTEXT "clusters: [{name: b}]", "*no user 'c'"},
        {CONTEXT "clusters: [{name: b}]\nusers: [{name: c, user: {as: d}}]", "*has 'as'*"},
        {CONTEXT "clusters: [{name: b}]\nusers: [{name: c, user: {client-key: k}}]",
         "cannot read */k*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        api_server_write(&server, "config", cases[i][0]);
        g_assert_null(rw_kube_new(&error));
        if (!g_pattern_match_simple(cases[i][1], error->message))
            g_error("expected %s, but got %s", cases[i][1], error->message);
    }
}

static void test_paths(void)
{
    g_autofree char *path = rw_kube_path(&(RwKubeKind){"/api/v1", "pods"}, "a", "b/../c?d");
    g_assert_cmpstr(path, ==, "/api/v1/namespaces/a/pods/b%2F..%2Fc%3Fd");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    api_server_start(&server);
    g_test_add_func("/kube/verbs", test_verbs);
    g_test_add_func("/kube/failures", test_failures);
    g_test_add_func("/kube/throttling", test_throttling);
    g_test_add_func("/kube/concurrency", test_concurrency);
    g_test_add_func("/kube/pages", test_pages);
    g_test_add_func("/kube/token-rotation", test_token_rotation);
    g_test_add_func("/kube/plugin", test_plugin);
    g_test_add_func("/kube/merging", test_merging);
    g_test_add_func("/kube/bad-kubeconfigs", test_bad_kubeconfigs);
    g_test_add_func("/kube/paths", test_paths);
    int status = g_test_run();
    api_server_stop(&server);
    return status;
}
