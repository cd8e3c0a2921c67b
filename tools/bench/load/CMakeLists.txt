# The two programs behind tools/bench/scale. Neither is installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

rw_program(load-agents agents rw_dial)

# The coordinator itself, but for the one function that starts its MPIJob controller.
get_target_property(libraries rankwise-coordinator LINK_LIBRARIES)
get_target_property(sources rankwise-coordinator SOURCES)
rw_program(load-coordinator coordinator ${libraries})
target_sources(load-coordinator PRIVATE ${sources})
