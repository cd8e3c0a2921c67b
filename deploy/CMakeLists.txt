# What `cmake --install` lays down, and the Debian package of it.

# The programs find each other side by side, so they stay together, and bin holds links.
set(private libexec/rankwise)
set(public rankwise kubectl-rankwise rankwise-agent rankwise-coordinator rankwise-seismic)
install(TARGETS ${public} rankwise-image rankwise-monitoring rankwise-offline rankwise-shim
                rankwise-srun rankwise-stand-in rankwise-supervisor
        DESTINATION ${private})
foreach(program ${public})
    set(link ${CMAKE_CURRENT_BINARY_DIR}/${program})
    file(CREATE_LINK ../${private}/${program} ${link} SYMBOLIC)
    install(FILES ${link} DESTINATION bin)
endforeach()

# The resize library and the manual pages are laid out in the build folder as they are installed.
install(DIRECTORY ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/lib
                  ${PROJECT_BINARY_DIR}/share
        DESTINATION .)
install(FILES ../tools/shell/completion.bash
        DESTINATION share/bash-completion/completions RENAME rankwise)
# Debian's zsh looks in one folder under /usr, and in another under /usr/local.
install(CODE "
    set(folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES \"/usr$\")
        set(folder vendor-completions)
    endif()
    file(INSTALL ${PROJECT_SOURCE_DIR}/tools/shell/completion.zsh
         DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/zsh/\${folder}\" RENAME _rankwise)")
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/rankwise)
install(DIRECTORY ../docs examples DESTINATION share/doc/rankwise USE_SOURCE_PERMISSIONS)
install(DIRECTORY helm DESTINATION share/rankwise)
file(GLOB units CONFIGURE_DEPENDS systemd/*.service)
install(FILES ${units} DESTINATION lib/systemd/system)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rankwise project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "resource-aware scheduler for MPI jobs")
set(CPACK_PACKAGE_DESCRIPTION
    "rankwise measures each node, chooses each job's rank count, nodes and cores,\n\
and enforces that with cpusets, on one shared machine or on Kubernetes.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "crun, skopeo, umoci")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, mpich, pcm")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
