add_library(gpu STATIC
    building.c dispatch.c lines.c chain.c chain_stages.c compile.c compiler.c compiler_helper.c
    compute.c cut.c engine.c lane.c
    merge.c module.c pipeline.c plan_cache.c planner.c probe.c room.c route.c scheduler.c
    stopwatch.c table_cache.c transfer.c turn.c window.c worker.c)
target_compile_definitions(gpu PRIVATE FFTD_BIN_TO_MODULES="${FFTD_BIN_TO_LIB}/fftd")
target_link_libraries(gpu PUBLIC protocol Threads::Threads ${CMAKE_DL_LIBS} m)

# A backend module exports only its table.
function(fftd_add_backend name)
    add_library(backend_${name} MODULE ${ARGN})
    set_target_properties(backend_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${FFTD_MODULE_DIR})
    target_link_libraries(backend_${name} PRIVATE fault)
    target_link_options(backend_${name} PRIVATE
        "LINKER:--version-script=${PROJECT_SOURCE_DIR}/gpu/backend.map")
endfunction()

# Compiles the stages once for each precision, into `target`.
function(fftd_add_stages target source)
    foreach(is_double 0 1)
        add_library(${target}_stages${is_double} OBJECT ${source})
        target_compile_definitions(${target}_stages${is_double} PRIVATE STAGE_DOUBLE=${is_double})
        target_compile_options(${target}_stages${is_double} PRIVATE ${ARGN})
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_stages${is_double}>)
    endforeach()
endfunction()

add_subdirectory(cpu)
if(FFTD_HAVE_CUDA)
    add_subdirectory(cuda)
endif()
