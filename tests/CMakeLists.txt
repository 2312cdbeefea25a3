# A program that the tests find in libexec/fftd, of the build tree or of the component `tests`.
function(add_test_program name)
    file(RELATIVE_PATH to_lib ${CMAKE_INSTALL_PREFIX}/libexec/fftd ${CMAKE_INSTALL_FULL_LIBDIR})
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fftd INSTALL_RPATH $ORIGIN/${to_lib})
    install(TARGETS ${name} DESTINATION libexec/fftd COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

foreach(folder unit library fftw faulty bench soak)
    add_subdirectory(${folder})
endforeach()
