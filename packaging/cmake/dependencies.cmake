find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND AND NOT FFTD_LIBRARY_ONLY)
    message(FATAL_ERROR "pkg-config is missing: run packaging/install-dependencies.sh")
endif()
find_package(Threads REQUIRED)

# Linked statically, so that libfftd needs only libc. Version 6 renamed the package.
if(PKG_CONFIG_FOUND)
    pkg_search_module(MSGPACK msgpack-c msgpack)
endif()
find_path(MSGPACK_HEADERS msgpack.h HINTS ${MSGPACK_INCLUDE_DIRS})
find_library(MSGPACK_ARCHIVE NAMES libmsgpack-c.a libmsgpackc.a HINTS ${MSGPACK_LIBRARY_DIRS})
if(NOT MSGPACK_HEADERS OR NOT MSGPACK_ARCHIVE)
    message(FATAL_ERROR "libfftd needs the headers and the static library of msgpack-c. "
        "On Debian and Ubuntu, run:\n  sudo apt-get install libmsgpack-dev\n"
        "Elsewhere, install msgpack-c and name its prefix in CMAKE_PREFIX_PATH.")
endif()
add_library(msgpack_static STATIC IMPORTED)
set_target_properties(msgpack_static PROPERTIES IMPORTED_LOCATION ${MSGPACK_ARCHIVE}
    INTERFACE_INCLUDE_DIRECTORIES ${MSGPACK_HEADERS})

set(FFTD_HAVE_CUDA OFF)
if(FFTD_CUDA AND NOT FFTD_LIBRARY_ONLY)
    include(${CMAKE_CURRENT_LIST_DIR}/nvcc.cmake)
    fftd_choose_nvcc(nvcc why_none)
    if(nvcc)
        include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
        set(FFTD_HAVE_CUDA ON)
    elseif(FFTD_CUDA STREQUAL "AUTO")
        message(NOTICE "Building the CPU backend only: ${why_none}")
    else()
        message(FATAL_ERROR "FFTD_CUDA is ${FFTD_CUDA}, but ${why_none}")
    endif()
endif()
