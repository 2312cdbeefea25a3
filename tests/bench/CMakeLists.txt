add_library(bench_common STATIC
    programs/direct_dft.c programs/framing.c programs/gpu_traces.c programs/parallel.c
    programs/program.c programs/samples.c)
target_link_libraries(bench_common PUBLIC Threads::Threads m)

# A program that uses a workload adds one of the drivers to its sources.
add_library(bench_client STATIC
    programs/check.c programs/check_convolutions.c programs/check_filter.c programs/check_spectra.c
    programs/check_transforms.c programs/check_values.c
    programs/arrival.c programs/client.c programs/series.c programs/workload.c)
target_link_libraries(bench_client PUBLIC bench_common libfftd)

# Filling and checking gigabytes takes longer than the work that is timed.
foreach(library bench_common bench_client)
    target_compile_options(${library} PRIVATE -O3 $<$<C_COMPILER_ID:GNU>:-fcx-limited-range>)
endforeach()

function(bench_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    list(TRANSFORM arg_SOURCES PREPEND programs/)
    add_test_program(bench_${name} ${arg_SOURCES})
    target_link_libraries(bench_${name} PRIVATE ${arg_LIBRARIES})
    # The CUDA Toolkit's library folder is often not on the loader's path.
    set_target_properties(bench_${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

bench_program(jobs SOURCES jobs.c driver_fftd.c LIBRARIES bench_client)
bench_program(once SOURCES once.c driver_fftd.c LIBRARIES bench_client)
bench_program(stream SOURCES stream.c LIBRARIES bench_client)
bench_program(newcomer SOURCES newcomer.c driver_fftd.c LIBRARIES bench_client)
bench_program(echo SOURCES echo.c LIBRARIES bench_common)
bench_program(stages SOURCES stages.c rig.c LIBRARIES bench_common gpu)
# FFTW's licence keeps it out of any program that links cuFFT.
pkg_check_modules(BENCH_FFTW REQUIRED IMPORTED_TARGET fftw3f)
find_library(FFTWF_THREADS fftw3f_threads HINTS ${BENCH_FFTW_LIBRARY_DIRS} REQUIRED)
bench_program(fftw_jobs
    SOURCES jobs.c driver_fftw.c fftw_convolutions.c fftw_spectra.c fftw_transforms.c fftw_work.c
    LIBRARIES bench_client ${FFTWF_THREADS} PkgConfig::BENCH_FFTW)
# The loops around FFTW's transforms are timed, so they are vectorised as a user's would be.
target_compile_options(bench_fftw_jobs PRIVATE -O3 $<$<C_COMPILER_ID:GNU>:-fcx-limited-range>)
if(FFTD_HAVE_CUDA)
    set(cufft bench_client CUDA::cufft CUDA::cudart)
    bench_program(copies SOURCES copies.c LIBRARIES bench_common CUDA::cudart)
    bench_program(staged_copies SOURCES staged_copies.c LIBRARIES bench_common CUDA::cudart)
    bench_program(cufft_jobs SOURCES jobs.c driver_cufft.c LIBRARIES ${cufft})
    bench_program(cufft_beside SOURCES beside.c driver_cufft.c LIBRARIES ${cufft})
endif()

find_library(FFTW_THREADS fftw3_threads HINTS ${BENCH_FFTW_LIBRARY_DIRS} REQUIRED)
add_library(bench_fftw_threads MODULE programs/fftw_threads.c)
target_include_directories(bench_fftw_threads PRIVATE ${BENCH_FFTW_INCLUDE_DIRS})
target_link_libraries(bench_fftw_threads PRIVATE ${FFTW_THREADS} ${CMAKE_DL_LIBS})
set_target_properties(bench_fftw_threads PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fftd)
install(TARGETS bench_fftw_threads DESTINATION libexec/fftd COMPONENT tests EXCLUDE_FROM_ALL)
