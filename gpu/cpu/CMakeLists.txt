pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)
find_library(FFTW_THREADS fftw3_threads HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)
find_library(FFTWF_THREADS fftw3f_threads HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)

# Apart from the module, so that the tests' backend can wrap it.
add_library(cpu_compute STATIC compute.c bandwidth.c fft.c team.c)
fftd_add_stages(cpu_compute stages.c -O2 -Wno-unused-parameter)
fftd_add_stages(cpu_compute evaluate.c -O2 -ftree-vectorize -Wno-unused-parameter)
target_link_libraries(cpu_compute PUBLIC fault ${FFTW_THREADS} ${FFTWF_THREADS} PkgConfig::FFTW
    Threads::Threads m)

fftd_add_backend(cpu backend.c)
target_link_libraries(backend_cpu PRIVATE cpu_compute)
install(TARGETS backend_cpu LIBRARY DESTINATION ${FFTD_MODULE_DIR} COMPONENT backend-cpu)
