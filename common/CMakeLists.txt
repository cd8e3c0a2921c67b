rw_library(rw_common . rw_proto PkgConfig::glib PkgConfig::hwloc PkgConfig::jansson m)
rw_library(rw_rpc rpc rw_common ${GRPC_LIBRARY} ${GPR_LIBRARY})
rw_library(rw_kube kube rw_common PkgConfig::curl PkgConfig::yaml)
rw_library(rw_tls tls rw_common PkgConfig::crypto)
