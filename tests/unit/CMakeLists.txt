pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

foreach(name fault frame id_table spec spec_codec writer)
    add_executable(test_unit_${name} test_${name}.c)
    target_link_libraries(test_unit_${name} PRIVATE protocol PkgConfig::CMOCKA)
    set_target_properties(test_unit_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fftd)
    install(TARGETS test_unit_${name} DESTINATION libexec/fftd COMPONENT tests EXCLUDE_FROM_ALL)
    add_test(NAME unit_${name} COMMAND test_unit_${name})
endforeach()
