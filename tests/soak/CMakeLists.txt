function(soak_program name)
    set(folder ${CMAKE_INSTALL_LIBEXECDIR}/fftd)
    file(RELATIVE_PATH to_lib ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fftd ${CMAKE_INSTALL_FULL_LIBDIR})
    list(TRANSFORM ARGN PREPEND programs/)
    add_executable(soak_${name} ${ARGN})
    target_link_libraries(soak_${name} PRIVATE bench_client)
    target_compile_options(soak_${name} PRIVATE $<$<C_COMPILER_ID:GNU>:-fcx-limited-range>)
    set_target_properties(soak_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder} INSTALL_RPATH "$ORIGIN/${to_lib}")
    install(TARGETS soak_${name} DESTINATION ${folder} COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

soak_program(mix mix.c filters.c session.c tones.c)
soak_program(huge huge.c)
