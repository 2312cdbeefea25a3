# Installs fftd.pc and the CMake package. Both find the tree from where they lie, so it can move.
include(CMakePackageConfigHelpers)

set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH PC_TO_PREFIX ${pkgconfig_dir} ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" PC_TO_PREFIX ${PC_TO_PREFIX})
file(RELATIVE_PATH PC_LIBDIR ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH PC_INCLUDEDIR ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/fftd.pc.in fftd.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/fftd.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fftd)
install(EXPORT fftd NAMESPACE fftd:: FILE fftdTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(fftdConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/fftdConfig.cmake
    ${CMAKE_CURRENT_BINARY_DIR}/fftdConfigVersion.cmake DESTINATION ${package_dir})
