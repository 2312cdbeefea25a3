# It needs none of FFTW to build, and finds the program's own at run time.
add_library(fftd_fftw SHARED
    blocks.c connection.c copy.c double.c fortran.c plans.c problem.c real.c serve.c settings.c single.c
    thread.c)
set_target_properties(fftd_fftw PROPERTIES
    OUTPUT_NAME fftd-fftw
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    C_VISIBILITY_PRESET hidden
    INSTALL_RPATH $ORIGIN)
target_link_libraries(fftd_fftw PRIVATE libfftd offload Threads::Threads ${CMAKE_DL_LIBS})
# Its threads and its fork handlers outlive a dlclose().
target_link_options(fftd_fftw PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
install(TARGETS fftd_fftw)
