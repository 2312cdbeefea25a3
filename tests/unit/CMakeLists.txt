pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Further arguments are sources beside the test's own.
function(add_unit_test name library)
    add_test_program(test_unit_${name} test_${name}.c ${ARGN})
    target_link_libraries(test_unit_${name} PRIVATE ${library} PkgConfig::CMOCKA)
    add_test(NAME unit_${name} COMMAND test_unit_${name})
endfunction()

foreach(name dtype fault fields frame id_table spec spec_codec writer)
    add_unit_test(${name} protocol)
endforeach()
add_unit_test(bounds gpu extremes.c meter.c)
add_unit_test(cut gpu extremes.c)
add_unit_test(lower gpu extremes.c)
add_unit_test(module gpu)
add_unit_test(window gpu)
add_unit_test(scheduler gpu meter.c)
foreach(name carry session waitlist)
    add_unit_test(${name} sessions)
endforeach()
target_compile_definitions(test_unit_session PRIVATE MODULE_DIR="${FFTD_MODULE_DIR}")

add_test_program(list_spec_keys list_spec_keys.c)
