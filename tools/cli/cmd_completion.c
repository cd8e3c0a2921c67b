/* completion. The scripts read --help each time, so they know every command and option. */
#include <stdio.h>

#include "common/embed.h"
#include "tools/cli/commands.h"

RW_EMBED(bash, RW_SHELL_FOLDER "/completion.bash");
RW_EMBED(zsh, RW_SHELL_FOLDER "/completion.zsh");

static int completion(char **argv, GError **error)
{
    char **shell = rw_cli_parse(&rw_command_completion, argv, NULL, error);
    if (shell == NULL)
        return RW_EXIT_FAILED;
    if (g_str_equal(*shell, "bash"))
        fwrite(bash_start, (size_t)(bash_end - bash_start), 1, stdout);
    else if (g_str_equal(*shell, "zsh"))
        fwrite(zsh_start, (size_t)(zsh_end - zsh_start), 1, stdout);
    else
        return rw_fail_usage(error, "there is no completion for '%s'", *shell);
    return 0;
}

const RwCliCommand rw_command_completion = {
    .name = "completion",
    .operands = "bash|zsh",
    .summary = "Print a script that completes commands, options, job IDs and nodes",
    .examples = "  source <(rankwise completion bash)     in ~/.bashrc\n"
                "  source <(rankwise completion zsh)      in ~/.zshrc, after compinit\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = completion,
};
