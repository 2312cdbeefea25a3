add_library(libfftd SHARED
    address.c array.c buffer.c client.c connection.c descriptor.c error.c fork.c handle.c hello.c
    job.c json.c loop.c loss.c outcome.c pacer.c piece.c plan.c public_enums.c public_spec.c
    queues.c receiver.c recovery.c request.c run.c sender.c sized.c status.c stream.c tcp.c token.c
    watch.c)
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
