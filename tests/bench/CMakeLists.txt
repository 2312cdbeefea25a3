add_library(bench_common STATIC
    programs/gpu_traces.c programs/parallel.c programs/program.c programs/samples.c)
target_link_libraries(bench_common PUBLIC Threads::Threads)

add_library(bench_client STATIC programs/check.c programs/direct_dft.c programs/workload.c)
target_link_libraries(bench_client PUBLIC bench_common libfftd m)

# Filling and checking gigabytes takes longer than the work that is timed.
target_compile_options(bench_common PRIVATE -O3 -fno-semantic-interposition)
target_compile_options(bench_client PRIVATE -O3 -fno-semantic-interposition)

function(bench_program name)
    set(folder ${CMAKE_INSTALL_LIBEXECDIR}/fftd)
    file(RELATIVE_PATH to_lib ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fftd ${CMAKE_INSTALL_FULL_LIBDIR})
    add_executable(bench_${name} programs/${name}.c)
    target_link_libraries(bench_${name} PRIVATE ${ARGN})
    set_target_properties(bench_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
        INSTALL_RPATH "$ORIGIN/${to_lib}")
    install(TARGETS bench_${name} DESTINATION ${folder} COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

bench_program(jobs bench_client)
bench_program(once bench_client)
if(FFTD_HAVE_CUDA)
    bench_program(copies bench_common CUDA::cudart)
endif()
