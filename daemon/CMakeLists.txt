pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)

add_executable(fftd
    account.c buffer.c connection.c descriptors.c handle.c inbox.c listener.c log.c main.c memfd.c
    outbox.c pinner.c plan.c rehearsal.c reply.c request.c run.c server.c staging.c status.c stop.c
    task.c warmup.c work.c)
target_link_libraries(fftd PRIVATE config gpu PkgConfig::LIBUV)
install(TARGETS fftd COMPONENT daemon)
