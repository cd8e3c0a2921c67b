#include "agent/launch/image/platform.h"

#include <fcntl.h>
#include <link.h>

#include "common/error.h"

/* The linker's name for the header of this very program. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

static const char *name_of(unsigned machine)
{
    static const struct {
        unsigned machine;
        const char *name;
    } kinds[] = {
        {EM_X86_64, "amd64"},  {EM_AARCH64, "arm64"}, {EM_PPC64, "ppc64le"},
        {EM_RISCV, "riscv64"}, {EM_386, "386"},       {EM_ARM, "arm"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].machine == machine)
            return kinds[i].name;
    return "another architecture";
}

const char *rw_platform_ours(void)
{
    return name_of(own_header.e_machine);
}

bool rw_platform_check_program(const char *path, GError **error)
{
    ElfW(Ehdr) header;
    rw_autofd int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || read(file, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine == own_header.e_machine)
        return true;
    return rw_fail(error, RW_ERROR_INVALID, "%s is for %s, and this machine is %s", path,
                   name_of(header.e_machine), rw_platform_ours());
}
