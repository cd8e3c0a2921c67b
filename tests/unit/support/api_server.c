#include "tests/unit/support/api_server.h"

#include <arpa/inet.h>
#include <poll.h>

#include "common/file.h"

void api_server_start(ApiServer *server)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_cmpint(bind(server->listener, (struct sockaddr *)&address, size), ==, 0);
    g_assert_cmpint(listen(server->listener, SOMAXCONN), ==, 0);
    getsockname(server->listener, (struct sockaddr *)&address, &size);
    server->url = g_strdup_printf("http://127.0.0.1:%d", ntohs(address.sin_port));
    server->folder = g_dir_make_tmp("rankwise-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(server->folder, "config", NULL);
    g_setenv("KUBECONFIG", path, TRUE);
    g_setenv("no_proxy", "*", TRUE);
}

void api_server_stop(ApiServer *server)
{
    close(server->listener);
    rw_remove_tree(server->folder);
    g_free(server->folder);
    g_free(server->url);
}

void api_server_write(const ApiServer *server, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(server->folder, name, NULL);
    g_assert_true(
        g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0700, NULL));
}

RwKube *api_server_connect(const ApiServer *server, const char *user)
{
    g_autofree char *text =
        g_strdup_printf("current-context: a\n"
                        "contexts: [{name: a, context: {cluster: b, user: c}}]\n"
                        "clusters: [{name: b, cluster: {server: '%s'}}]\n"
                        "users: [{name: c, user: %s}]\n",
                        server->url, user);
    api_server_write(server, "config", text);
    g_autoptr(GError) error = NULL;
    RwKube *kube = rw_kube_new(&error);
    g_assert_no_error(error);
    return kube;
}

static void await_input(int fd)
{
    while (poll(&(struct pollfd){fd, POLLIN}, 1, 1) == 0)
        g_main_context_iteration(NULL, FALSE);
}

static bool is_whole(const char *text)
{
    const char *end = strstr(text, "\r\n\r\n"), *length = strstr(text, "Content-Length:");
    return end != NULL && (length == NULL || strlen(end + 4) >= strtoul(length + 15, NULL, 10));
}

ApiRequest api_server_expect(const ApiServer *server, const char *pattern)
{
    await_input(server->listener);
    ApiRequest request = {accept4(server->listener, NULL, NULL, SOCK_CLOEXEC), g_string_new(NULL)};
    while (!is_whole(request.text->str)) {
        char piece[4096];
        await_input(request.socket);
        ssize_t size = read(request.socket, piece, sizeof piece);
        g_assert_cmpint(size, >, 0);
        g_string_append_len(request.text, piece, size);
    }
    if (!g_pattern_match_simple(pattern, request.text->str))
        g_error("expected %s, but got %s", pattern, request.text->str);
    return request;
}

void api_write(const ApiRequest *request, const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    g_assert_true(rw_write_all(request->socket, json, strlen(json)));
}

void api_begin(const ApiRequest *request, int status, const char *headers)
{
    g_autofree char *head =
        g_strdup_printf("HTTP/1.1 %d X\r\nConnection: close\r\n%s\r\n", status, headers);
    api_write(request, head);
}

void api_end(ApiRequest request)
{
    close(request.socket);
    g_string_free(request.text, TRUE);
}

void api_reply(ApiRequest request, int status, const char *text)
{
    api_begin(&request, status, "");
    api_write(&request, text);
    api_end(request);
}
