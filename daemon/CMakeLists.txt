pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_executable(fftd
    probe_report.c reload.c self_test.c systemd.c watchdog.c
    account.c buffer.c connection.c descriptors.c handle.c inbox.c listener.c log.c main.c memfd.c
    outbox.c pinner.c plan.c rehearsal.c reply.c request.c run.c server.c staging.c status.c stop.c
    task.c warmup.c work.c)
target_sources(fftd PRIVATE http.c latency.c metrics.c monitor.c roster.c)
find_library(HTTP_PARSER http_parser REQUIRED)
target_link_libraries(fftd PRIVATE ${HTTP_PARSER} config gpu PkgConfig::LIBUV PkgConfig::SYSTEMD)
install(TARGETS fftd COMPONENT daemon)
