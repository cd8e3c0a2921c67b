# gRPC's standard services, and the admin service's own definitions for reflection and OpenAPI.
set(folder ${PROJECT_SOURCE_DIR}/proto)
set(out ${CMAKE_CURRENT_BINARY_DIR})
find_path(PROTOBUF_PROTOS google/protobuf/descriptor.proto REQUIRED)
set(protoc ${PROTOC_C} -I . -I ${PROTOBUF_PROTOS})

set(standard grpc/health.proto grpc/reflection.proto google/protobuf/descriptor.proto)
list(TRANSFORM standard REPLACE "(.*)\\.proto$" "${out}/\\1.pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "c$" "h" OUTPUT_VARIABLE headers)
add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND ${protoc} --c_out ${out} ${standard}
    DEPENDS ${folder}/grpc/health.proto ${folder}/grpc/reflection.proto
    WORKING_DIRECTORY ${folder})

file(GLOB ours CONFIGURE_DEPENDS ${folder}/*/*.proto ${folder}/rankwise/v1/*.proto)
set(descriptors ${out}/descriptors.pb)
add_custom_command(
    OUTPUT ${descriptors}
    COMMAND ${protoc} --descriptor_set_out ${descriptors} --include_imports --include_source_info
            rankwise/v1/admin.proto grpc/health.proto
    DEPENDS ${ours}
    WORKING_DIRECTORY ${folder})

rw_library(rw_api . rw_engine rw_http)
target_sources(rw_api PRIVATE ${sources})
target_include_directories(rw_api SYSTEM PRIVATE ${out})
set_source_files_properties(
    definitions.c PROPERTIES
    OBJECT_DEPENDS ${descriptors} COMPILE_DEFINITIONS RW_DESCRIPTORS="${descriptors}")
