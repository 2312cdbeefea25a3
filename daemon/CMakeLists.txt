pkg_check_modules(DAEMON_NEEDS REQUIRED IMPORTED_TARGET GLOBAL libuv libsystemd libmicrohttpd)

add_executable(fftd
    log.c log_writer.c main.c pulse.c server.c
    life/reload.c life/self_test.c life/stop.c life/systemd.c life/warmup.c life/watchdog.c
    memory/account.c memory/memfd.c memory/pinner.c memory/staging.c memory/waitlist.c
    net/connection.c net/credit.c net/descriptors.c net/gate.c net/inbox.c net/linger.c
    net/listener.c net/outbox.c net/peer.c net/reply.c net/tokens.c net/watched.c
    ops/array.c ops/buffer.c ops/carry.c ops/handle.c ops/plan.c ops/planning.c ops/prepared.c
    ops/push.c ops/rehearsal.c ops/request.c ops/run.c ops/stream.c ops/task.c ops/work.c
    report/http.c report/latency.c report/metrics.c report/monitor.c report/probe_report.c
    report/roster.c report/status.c)
target_link_libraries(fftd PRIVATE config gpu PkgConfig::DAEMON_NEEDS)
install(TARGETS fftd COMPONENT daemon)
