# For its red-black trees, which are all in one header.
find_path(BSD_TREE_HEADERS bsd/sys/tree.h REQUIRED)

add_library(gpu STATIC
    module.c ${PROJECT_SOURCE_DIR}/protocol/common/turn.c
    chain/chain.c chain/cost.c chain/cut.c chain/demands.c chain/extent.c chain/route.c
    chain/window.c
    engine/broadcast.c engine/device_arrays.c engine/devices.c engine/prepared.c
    engine/probe_report.c engine/reservation.c engine/stats.c engine/submission.c engine/warming.c
    ops/average.c ops/combine.c ops/cross.c ops/fft.c ops/filter.c ops/gather.c ops/history.c
    ops/launch.c ops/load.c ops/lower.c ops/mean.c ops/multiply.c ops/overlap_add.c ops/passes.c
    ops/peaks.c ops/presum.c ops/reduce.c ops/samples.c ops/shape.c ops/store.c ops/tune.c
    ops/twiddle.c ops/values.c ops/views.c
    plans/compiler.c plans/compiler_helper.c plans/plan_cache.c plans/planner.c
    probe/probe.c probe/stopwatch.c
    queue/dispatch.c queue/backlog.c queue/gate.c queue/scheduler.c
    worker/building.c worker/compute.c worker/fuse.c worker/fused_lane.c worker/lane.c
    worker/merge.c worker/pipeline.c worker/recorder.c worker/room.c worker/sources.c
    worker/block_cache.c worker/table_cache.c worker/target.c worker/transfer.c worker/worker.c)
target_compile_definitions(gpu PRIVATE FFTD_BIN_TO_MODULES="${FFTD_BIN_TO_LIB}/fftd")
target_include_directories(gpu SYSTEM PUBLIC ${BSD_TREE_HEADERS})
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

# Compiles a source of stages once for each precision, into `target`.
function(fftd_add_stages target source)
    get_filename_component(stem ${source} NAME_WE)
    foreach(is_double 0 1)
        set(objects ${target}_${stem}${is_double})
        add_library(${objects} OBJECT ${source})
        target_compile_definitions(${objects} PRIVATE STAGE_DOUBLE=${is_double})
        target_compile_options(${objects} PRIVATE ${ARGN})
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
    endforeach()
endfunction()

add_subdirectory(cpu)
if(FFTD_HAVE_CUDA)
    add_subdirectory(cuda)
endif()
