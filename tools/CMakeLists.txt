rw_library(rw_cli cli rw_common)
add_executable(rankwise cli/main.c)
target_link_libraries(rankwise PRIVATE rw_cli)

set(shell ${CMAKE_CURRENT_SOURCE_DIR}/shell)
set_source_files_properties(
    cli/cmd_completion.c PROPERTIES COMPILE_DEFINITIONS RW_SHELL_FOLDER="${shell}"
    OBJECT_DEPENDS "${shell}/completion.bash;${shell}/completion.zsh")
# man looks there for a program that is on PATH.
set(pages ${PROJECT_BINARY_DIR}/share/man/man1)
add_custom_command(
    OUTPUT ${pages}/rankwise.1
    COMMAND ${shell}/write-manual $<TARGET_FILE:rankwise> ${pages}
    DEPENDS rankwise rankwise-offline ${shell}/write-manual ${shell}/manual.awk)
add_custom_target(manual ALL DEPENDS ${pages}/rankwise.1)

rw_library(rw_simulate simulate rw_cli rw_core PkgConfig::zlib)
rw_library(rw_offline offline rw_simulate rw_store rw_forecast rw_image rw_yaml)
add_executable(rankwise-offline offline/main.c)
target_link_libraries(rankwise-offline PRIVATE rw_offline)
rw_program(rankwise-srun srun rw_common)
rw_program(rankwise-stand-in stand-in PkgConfig::glib)

rw_program(kubectl-rankwise kubectl rw_cli rw_api rw_kube rw_tls)

rw_program(rankwise-shim shim)
# The sanitizers cannot link statically.
target_compile_options(rankwise-shim PRIVATE -fno-sanitize=all)
target_link_options(rankwise-shim PRIVATE -fno-sanitize=all -static -s -Wl,--gc-sections)

add_subdirectory(bench/load)
add_subdirectory(resize)
add_subdirectory(seismic)
