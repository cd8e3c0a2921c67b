/* kubectl-rankwise: the command line, for a cluster. It becomes `rankwise`, and leaves a child to
 * relay its calls. So every command works here, and the CLI links nothing of Kubernetes. */
#include <fcntl.h>
#include <sys/socket.h>

#include "common/error.h"
#include "common/file.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"
#include "tools/kubectl/page.h"
#include "tools/kubectl/relay.h"

static const char PREFACE[] =
    "kubectl rankwise runs the commands below on a cluster. Each takes --namespace, --context and\n"
    "--kubeconfig, and an MPIJob's name for an ID. To submit a job, use kubectl apply.\n\n";

typedef struct {
    const char *space, *context, *kubeconfig;
} Flags;

/* Returns how many words it took: "--NAME VALUE" or "--NAME=VALUE". */
static int take_flag(char **words, const char *flag, const char **value)
{
    if (!g_str_has_prefix(words[0], flag))
        return 0;
    const char *rest = words[0] + strlen(flag);
    int taken = *rest == '=' ? 1 : *rest == '\0' && words[1] != NULL ? 2 : 0;
    if (taken > 0)
        *value = taken == 1 ? rest + 1 : words[1];
    return taken;
}

/* Takes kubectl's flags out. For plan, -n is the number of ranks. */
static Flags take_flags(char **argv)
{
    Flags flags = {0};
    char **from = argv + 1, **to = argv + 1;
    for (bool options = true; *from != NULL;) {
        options &= !g_str_equal(*from, "--");
        bool plans = to > argv + 1 && g_str_equal(argv[1], "plan");
        int taken = !options ? 0
                             : take_flag(from, "--namespace", &flags.space)
                                   ?: take_flag(from, "--context", &flags.context)
                                   ?: take_flag(from, "--kubeconfig", &flags.kubeconfig)
                                   ?: plans ? 0 : take_flag(from, "-n", &flags.space);
        from += taken;
        if (taken == 0)
            *to++ = *from++;
    }
    *to = NULL;
    return flags;
}

static bool check_command(char **argv, GError **error)
{
    const char *command = argv[1];
    if (g_strv_contains((const char *[]){"run", "submit", "rerun", "profile", "replay", NULL},
                        command))
        return rw_fail(error, RW_ERROR_INVALID,
                       "in a cluster, a job is an MPIJob: use kubectl apply");
    if (g_strv_contains((const char *[]){"up", "down", NULL}, command))
        return rw_fail(error, RW_ERROR_INVALID, "in a cluster, helm installs and removes rankwise");
    if (g_str_equal(command, "token"))
        return rw_fail(error, RW_ERROR_INVALID,
                       "in a cluster, the API takes Kubernetes' tokens: use kubectl create token");
    if (g_str_equal(command, "images") || g_strv_contains((const char **)argv, "--hardware"))
        return rw_fail(error, RW_ERROR_INVALID,
                       "that acts on the machine where it is typed: use rankwise there");
    if (g_strv_contains((const char *[]){"backup", "restore", NULL}, command))
        return rw_fail(error, RW_ERROR_INVALID,
                       "that works on the coordinator's volume, and - is its pipe: kubectl -n "
                       "rankwise exec -i deploy/rankwise-coordinator -- rankwise %s -",
                       command);
    return true;
}

static bool start_relay(RwKube *kube, const char *space, GError **error)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        return rw_fail_errno(error, "cannot start the relay");
    close(ends[child == 0]);
    if (child == 0) {
        signal(SIGINT, SIG_IGN); /* it ends when the CLI does */
        signal(SIGPIPE, SIG_IGN);
        fcntl(ends[0], F_SETFD, FD_CLOEXEC);
        close(STDOUT_FILENO);
        open("/dev/null", O_WRONLY);
        rw_relay_serve(kube, space, ends[0]);
        _exit(0);
    }
    g_autofree char *number = g_strdup_printf("%d", ends[1]);
    return g_setenv(RW_RELAY_VARIABLE, number, TRUE);
}

static bool become_cli(char **argv, GError **error)
{
    g_autofree char *program = argv[0] = rw_sibling_program("rankwise");
    execv(program, argv);
    return rw_fail_errno(error, "cannot execute %s", program);
}

static bool wants_help(char **argv)
{
    const char *const *words = (const char *const *)argv;
    return argv[1] == NULL || g_str_equal(argv[1], "help") || g_strv_contains(words, "--help") ||
           g_strv_contains(words, "-h") || g_strv_contains(words, "--version");
}

static bool needs_no_cluster(char **argv)
{
    static const char *const commands[] = {"simulate", "forecast", "completion", NULL};
    return wants_help(argv) || g_strv_contains(commands, argv[1]);
}

static bool serve_dashboard(RwKube *kube, char **words, GError **error)
{
    bool url_only = g_strcmp0(*words, "--url") == 0;
    if (words[url_only] != NULL)
        return rw_fail(error, RW_ERROR_INVALID, "unexpected argument '%s'", words[url_only]);
    return rw_page_serve(kube, url_only, error);
}

static bool run(char **argv, GError **error)
{
    Flags flags = take_flags(argv);
    if (argv[1] == NULL || (argv[2] == NULL && strstr(argv[1], "help") != NULL))
        rw_write_all(STDOUT_FILENO, PREFACE, strlen(PREFACE));
    if (needs_no_cluster(argv))
        return become_cli(argv, error);
    if (flags.kubeconfig != NULL)
        g_setenv("KUBECONFIG", flags.kubeconfig, TRUE);
    g_autoptr(RwKube) kube =
        check_command(argv, error) ? rw_kube_new_in_context(flags.context, error) : NULL;
    if (kube == NULL)
        return false;
    if (g_str_equal(argv[1], "dashboard"))
        return serve_dashboard(kube, argv + 2, error);
    return start_relay(kube, flags.space, error) && become_cli(argv, error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (run(argv, &error))
        return 0;
    rw_say("%s", error->message);
    return RW_EXIT_FAILED;
}
