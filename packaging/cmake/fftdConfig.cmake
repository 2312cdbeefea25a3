# find_package(fftd) gives the target fftd::fftd, which needs no other package.
include(${CMAKE_CURRENT_LIST_DIR}/fftdTargets.cmake)
