set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Each unit/test_*.c is a GLib test program, and may use any of our libraries.
get_property(libraries GLOBAL PROPERTY RW_LIBRARIES)
rw_library(rw_test_support unit/support ${libraries})
file(GLOB sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE rw_test_support)
    add_test(${name} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
endforeach()

# The fuzz targets run as a seeded test, and under libFuzzer in the build that tools/fuzz makes.
rw_library(rw_fuzz fuzz rw_test_support)
target_sources(rw_fuzz PRIVATE ../tools/shim/map.c ../tools/shim/shim.c)
target_link_libraries(test_fuzz PRIVATE rw_fuzz)
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/main.c)
target_link_libraries(fuzzer PRIVATE rw_fuzz -fsanitize=fuzzer)

rw_program(rankwise-playback ../tools/playback rw_power)

# The fault simulation replaces the clocks and the streams, so no other test may link its files.
rw_program(faults faults rw_test_support)

# Each programs/*.c is an MPI program that tests run as a job.
file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE rankwise-resize PkgConfig::numa m)
endforeach()
