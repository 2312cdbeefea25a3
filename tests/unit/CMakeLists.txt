pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

foreach(name fault fields frame id_table spec spec_codec writer)
    add_test_program(test_unit_${name} test_${name}.c)
    target_link_libraries(test_unit_${name} PRIVATE protocol PkgConfig::CMOCKA)
    add_test(NAME unit_${name} COMMAND test_unit_${name})
endforeach()
