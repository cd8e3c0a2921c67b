# Gives the target rankwise::rankwise, and RANKWISE_FORTRAN_MODULE, a source file to compile.
include(CMakeFindDependencyMacro)
find_dependency(MPI COMPONENTS C)

get_filename_component(RANKWISE_PREFIX ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
set(RANKWISE_FORTRAN_MODULE ${RANKWISE_PREFIX}/include/rankwise.f90)
if(NOT TARGET rankwise::rankwise)
    add_library(rankwise::rankwise STATIC IMPORTED)
    set_target_properties(rankwise::rankwise PROPERTIES
                          IMPORTED_LOCATION ${RANKWISE_PREFIX}/lib/librankwise.a
                          INTERFACE_INCLUDE_DIRECTORIES ${RANKWISE_PREFIX}/include
                          INTERFACE_LINK_LIBRARIES MPI::MPI_C)
endif()
