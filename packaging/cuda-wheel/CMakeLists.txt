cmake_minimum_required(VERSION 3.22)
project(fftd_cuda LANGUAGES NONE)

set(FFTD_CUDA_MODULE "" CACHE FILEPATH "A finished cuda.so to package instead of compiling one")
if(NOT FFTD_CUDA_MODULE)
    include(ExternalProject)
    ExternalProject_Add(backend SOURCE_DIR ${PROJECT_SOURCE_DIR}/../..
        BINARY_DIR ${PROJECT_BINARY_DIR}/fftd LIST_SEPARATOR ,
        CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib -DFFTD_CUDA=ON
            -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DFFTD_PARTS=protocol,gpu
        BUILD_COMMAND ${CMAKE_COMMAND} --build . --target backend_cuda INSTALL_COMMAND "")
    set(FFTD_CUDA_MODULE ${PROJECT_BINARY_DIR}/fftd/lib/fftd/cuda.so)
endif()

install(CODE "file(STRINGS [[${FFTD_CUDA_MODULE}]] cufft REGEX [[^libcufft[.]so[.]12$]])")
install(CODE [[
    if(NOT cufft)
        message(FATAL_ERROR "The backend was not built with CUDA 13, as NVIDIA's wheels were")
    endif()]])
install(PROGRAMS ${FFTD_CUDA_MODULE} DESTINATION lib/fftd RENAME cuda.so)
# Without the toolkit's folder, a missing wheel of NVIDIA's shows on this machine too.
install(CODE [[file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/fftd/cuda.so")]])
