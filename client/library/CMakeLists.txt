# The layers, from the top. Each includes and calls only those below it.
add_library(libfftd SHARED
    calls/array.c calls/buffer.c calls/client.c calls/connect.c calls/copy.c calls/device_array.c
    calls/device_job.c calls/fork.c calls/job.c calls/json.c calls/outcome.c calls/piece.c
    calls/plan.c calls/plan_cache.c calls/public_enums.c calls/public_spec.c calls/run.c
    calls/sized.c calls/status.c calls/steps.c calls/stream.c calls/submit.c calls/watch.c
    pool/bulk.c pool/descriptor.c pool/dispatch.c pool/handle.c pool/loop.c pool/loss.c
    pool/member.c pool/pool.c pool/recovery.c pool/replication.c
    connection/address.c connection/connection.c connection/hello.c connection/pacer.c
    connection/progress.c connection/queues.c connection/receiver.c connection/request.c
    connection/ring.c connection/route.c connection/sender.c connection/staging.c connection/tcp.c
    connection/token.c connection/transfer.c
    copier.c error.c memfd.c)
add_library(fftd::fftd ALIAS libfftd)

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libfftd.map)
set_target_properties(libfftd PROPERTIES
    OUTPUT_NAME fftd
    EXPORT_NAME fftd
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    PUBLIC_HEADER ${PROJECT_SOURCE_DIR}/client/include/fftd.h
    LINK_DEPENDS ${version_script})
target_include_directories(libfftd INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/client/include>)
target_link_libraries(libfftd PRIVATE protocol Threads::Threads)
target_link_options(libfftd PRIVATE LINKER:--version-script=${version_script})

install(TARGETS libfftd EXPORT fftd INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
include(${PROJECT_SOURCE_DIR}/packaging/cmake/library_package.cmake)
