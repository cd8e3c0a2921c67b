find_program(PROTOC_C protoc-c REQUIRED)
pkg_get_variable(protobuf_c_includes libprotobuf-c includedir)

set(out ${PROJECT_BINARY_DIR}/generated/proto)
file(MAKE_DIRECTORY ${out})
file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} rankwise/v1/*.proto)
list(TRANSFORM protos REPLACE "(.*)\\.proto$" "${out}/\\1.pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "c$" "h" OUTPUT_VARIABLE headers)

add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND ${PROTOC_C} -I . -I ${protobuf_c_includes} --c_out ${out} ${protos}
    DEPENDS ${protos}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(rw_proto STATIC ${sources})
target_include_directories(rw_proto SYSTEM PUBLIC ${out})
target_link_libraries(rw_proto PUBLIC PkgConfig::protobuf_c)
