cmake_minimum_required(VERSION 3.22)
project(fftd VERSION 0.1.0 DESCRIPTION "FFTs on the GPU, as a service" LANGUAGES C)

set(FFTD_CUDA AUTO CACHE STRING "Build the CUDA backend: AUTO, ON or OFF")
set(FFTD_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")
option(FFTD_WERROR "Treat warnings as errors" OFF)
option(FFTD_LIBRARY_ONLY "Build only libfftd, which needs nothing but msgpack-c" OFF)
option(FFTD_TESTS "Build the tests and the benchmark" OFF)
option(FFTD_FUZZ "Build the fuzz targets, with clang; see tests/fuzz/run.sh" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(packaging/cmake/flags.cmake)
include(packaging/cmake/dependencies.cmake)

# The build tree has the layout of an installed one, so that fftd finds its backends in both.
set(FFTD_MODULE_DIR ${CMAKE_INSTALL_LIBDIR}/fftd)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
file(RELATIVE_PATH FFTD_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE FFTD_VERSION="${PROJECT_VERSION}")

if(FFTD_LIBRARY_ONLY)
    add_subdirectory(protocol)
    add_subdirectory(client/library)
    # A wheel holds no symbolic links.
    install(PROGRAMS $<TARGET_FILE:libfftd> DESTINATION fftd RENAME libfftd.so
        COMPONENT python EXCLUDE_FROM_ALL)
    return()
endif()

set(FFTD_PARTS protocol config gpu daemon client CACHE STRING "The parts to build")
foreach(part IN LISTS FFTD_PARTS)
    add_subdirectory(${part})
endforeach()
include(packaging/cmake/service.cmake)
# After an install with sudo this file is root's, and would fail the user's next one.
install(CODE "file(REMOVE [[${PROJECT_BINARY_DIR}/install_manifest.txt]])")
if(FFTD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(FFTD_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
