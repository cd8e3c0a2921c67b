rw_library(rw_forecast forecast rw_common)
target_compile_options(rw_forecast PRIVATE -O3 -fno-math-errno)
rw_library(rw_sensors sensors rw_common PkgConfig::numa)
rw_library(rw_enforce enforce rw_common)
rw_library(rw_pods enforce/pods rw_enforce rw_sensors rw_kube)
rw_library(rw_launch launch rw_enforce rw_sensors)
rw_library(rw_dial dial rw_rpc rw_tls)
rw_program(rankwise-supervisor launch/supervisor rw_launch)
rw_library(rw_image launch/image rw_common)
add_executable(rankwise-image launch/image/main.c)
target_link_libraries(rankwise-image PRIVATE rw_image rw_cli)
rw_program(rankwise-agent . rw_launch rw_pods rw_http rw_dial)

add_library(rankwise-monitoring MODULE launch/preload/monitoring.c)
set_target_properties(rankwise-monitoring PROPERTIES
                      PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
# It is loaded into users' programs.
target_compile_options(rankwise-monitoring PRIVATE -fno-sanitize=all)
target_link_options(rankwise-monitoring PRIVATE -fno-sanitize=all)
