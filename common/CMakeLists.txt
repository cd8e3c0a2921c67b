rw_library(rw_common . rw_proto PkgConfig::glib PkgConfig::hwloc PkgConfig::jansson m)
rw_library(rw_rpc rpc rw_common ${GRPC_LIBRARY} ${GPR_LIBRARY} PkgConfig::absl)
# rpc/loop.c calls one function of Abseil, whose C++ name has the version's namespace in it.
find_file(ABSL_OPTIONS absl/base/options.h HINTS ${absl_INCLUDE_DIRS} REQUIRED)
file(STRINGS ${ABSL_OPTIONS} namespace REGEX "^#define ABSL_OPTION_INLINE_NAMESPACE_NAME ")
string(REGEX REPLACE ".* " "" namespace "${namespace}")
string(LENGTH ${namespace} length)
set_source_files_properties(rpc/loop.c PROPERTIES
                            COMPILE_DEFINITIONS RW_ABSL="_ZN4absl${length}${namespace}")
rw_library(rw_yaml yaml rw_common PkgConfig::yaml)
rw_library(rw_kube kube rw_yaml PkgConfig::curl)
rw_library(rw_http http rw_kube PkgConfig::microhttpd)
rw_library(rw_tls tls rw_common PkgConfig::crypto)
