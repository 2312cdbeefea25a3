set(example_dir ${CMAKE_INSTALL_LIBEXECDIR}/fftd)
file(RELATIVE_PATH example_to_lib ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fftd ${CMAKE_INSTALL_FULL_LIBDIR})

foreach(name correlator droplet one_call pipeline registration richardson_lucy spectrometer stream)
    add_executable(example_${name} ${name}.c)
    target_link_libraries(example_${name} PRIVATE libfftd m)
    set_target_properties(example_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${example_dir}
        INSTALL_RPATH "$ORIGIN/${example_to_lib}")
    install(TARGETS example_${name} DESTINATION ${example_dir} COMPONENT tests EXCLUDE_FROM_ALL)
endforeach()
