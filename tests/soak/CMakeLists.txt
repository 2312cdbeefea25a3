function(soak_program name)
    list(TRANSFORM ARGN PREPEND programs/)
    add_test_program(soak_${name} ${ARGN})
    target_link_libraries(soak_${name} PRIVATE bench_client)
    target_compile_options(soak_${name} PRIVATE $<$<C_COMPILER_ID:GNU>:-fcx-limited-range>)
endfunction()

soak_program(mix mix.c chains.c feed.c loop.c pipeline.c receiver.c session.c tones.c)
soak_program(huge huge.c)
