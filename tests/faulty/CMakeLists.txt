fftd_add_backend(faulty backend.c queues.c script.c)
target_link_libraries(backend_faulty PRIVATE cpu_compute)
target_compile_options(backend_faulty PRIVATE -Wno-unused-parameter)
install(TARGETS backend_faulty LIBRARY DESTINATION ${FFTD_MODULE_DIR} COMPONENT tests
    EXCLUDE_FROM_ALL)
