fftd_add_backend(faulty backend.c device.c mailboxes.c orders.c queues.c script.c trigger.c)
fftd_add_stages(backend_faulty programs.c -O2 -Wno-unused-parameter)
target_link_libraries(backend_faulty PRIVATE cpu_compute)
target_compile_options(backend_faulty PRIVATE -Wno-unused-parameter)
install(TARGETS backend_faulty LIBRARY DESTINATION ${FFTD_MODULE_DIR} COMPONENT tests
    EXCLUDE_FROM_ALL)

# It stands in front of a sanitizer's malloc(), and runs before that has started.
add_library(scarcity MODULE caller.c census.c scarcity.c trigger.c)
set_target_properties(scarcity PROPERTIES PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fftd)
target_compile_options(scarcity PRIVATE -fno-sanitize=all -fno-builtin -O2)
target_link_options(scarcity PRIVATE -fno-sanitize=all)
target_link_libraries(scarcity PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS scarcity DESTINATION libexec/fftd COMPONENT tests EXCLUDE_FROM_ALL)

add_library(many_cores MODULE many_cores.c)
set_target_properties(many_cores PROPERTIES PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/fftd)
target_compile_options(many_cores PRIVATE -fno-sanitize=all)
target_link_options(many_cores PRIVATE -fno-sanitize=all)
install(TARGETS many_cores DESTINATION libexec/fftd COMPONENT tests EXCLUDE_FROM_ALL)

add_test_program(starved_client starved_client.c starved_device.c starved_scenes.c trigger.c)
target_link_libraries(starved_client PRIVATE library_test_support)
