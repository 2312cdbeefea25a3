add_library(libfftd SHARED
    client.c error.c fork.c
    calls/array.c calls/buffer.c calls/descriptor.c calls/job.c calls/json.c calls/outcome.c
    calls/piece.c calls/plan.c calls/public_enums.c calls/public_spec.c calls/run.c calls/sized.c
    calls/status.c calls/stream.c calls/watch.c
    net/address.c net/connection.c net/hello.c net/loss.c net/recovery.c net/tcp.c net/token.c
    wire/handle.c wire/loop.c wire/pacer.c wire/queues.c wire/receiver.c wire/request.c
    wire/sender.c)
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
