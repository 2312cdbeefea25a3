pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_executable(fftd
    account.c array.c buffer.c connection.c descriptors.c gate.c handle.c http.c inbox.c latency.c
    linger.c listener.c log.c main.c memfd.c metrics.c monitor.c outbox.c peer.c pinner.c plan.c
    planning.c prepared.c probe_report.c pulse.c push.c rehearsal.c reload.c reply.c request.c
    roster.c run.c self_test.c server.c staging.c status.c stop.c stream.c systemd.c task.c tokens.c
    warmup.c watchdog.c watched.c work.c)
find_library(HTTP_PARSER http_parser REQUIRED)
target_link_libraries(fftd PRIVATE ${HTTP_PARSER} config gpu PkgConfig::LIBUV PkgConfig::SYSTEMD)
install(TARGETS fftd COMPONENT daemon)
