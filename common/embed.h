/* Files that are built into a program. */
#pragma once

/* The assembler includes the file between name_start and name_end. */
#define RW_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" path "\"\n" #name                  \
            "_end:\n.popsection");                                                                 \
    extern const char name##_start[], name##_end[]
