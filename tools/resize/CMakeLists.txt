# Static, so that a program runs where rankwise is not installed.
add_library(rankwise-resize STATIC handshake.c rankwise.c)
set_target_properties(rankwise-resize PROPERTIES
                      OUTPUT_NAME rankwise POSITION_INDEPENDENT_CODE ON
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(rankwise-resize PRIVATE -fno-sanitize=all)
target_include_directories(rankwise-resize INTERFACE ${PROJECT_BINARY_DIR}/include)
target_link_libraries(rankwise-resize PUBLIC PkgConfig::mpi)

# The build folder is laid out like an installation, and serves as one.
configure_file(rankwise.h ${PROJECT_BINARY_DIR}/include/rankwise.h COPYONLY)
configure_file(rankwise.f90 ${PROJECT_BINARY_DIR}/include/rankwise.f90 COPYONLY)
configure_file(rankwise.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/rankwise.pc @ONLY)
configure_file(rankwise-config.cmake ${PROJECT_BINARY_DIR}/lib/cmake/rankwise/rankwise-config.cmake
               COPYONLY)
