find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Linked statically, so that libfftd needs only libc. Version 6 renamed the package.
pkg_search_module(MSGPACK REQUIRED msgpack-c msgpack)
find_library(MSGPACK_ARCHIVE NAMES libmsgpack-c.a libmsgpackc.a HINTS ${MSGPACK_LIBRARY_DIRS}
    REQUIRED)
add_library(msgpack_static STATIC IMPORTED)
set_target_properties(msgpack_static PROPERTIES IMPORTED_LOCATION ${MSGPACK_ARCHIVE}
    INTERFACE_INCLUDE_DIRECTORIES "${MSGPACK_INCLUDE_DIRS}")

set(FFTD_HAVE_CUDA OFF)
if(FFTD_CUDA)
    if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
        find_program(CMAKE_CUDA_COMPILER nvcc PATHS /usr/local/cuda/bin)
    endif()
    if(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
        include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
        set(FFTD_HAVE_CUDA ON)
    elseif(FFTD_CUDA STREQUAL "AUTO")
        message(STATUS "No CUDA Toolkit: building the CPU backend only")
    else()
        message(FATAL_ERROR "FFTD_CUDA is ${FFTD_CUDA}, but nvcc was not found")
    endif()
endif()
