pkg_check_modules(DAEMON_NEEDS REQUIRED IMPORTED_TARGET GLOBAL libuv libsystemd libmicrohttpd)

# Apart, so that sessions can be tested with no socket and no loop.
add_library(sessions STATIC
    base/log.c base/log_writer.c
    memory/account.c memory/memfd.c memory/pinner.c memory/staging.c memory/waitlist.c
    session/array.c session/buffer.c session/carry.c session/credit.c session/flow.c
    session/handle.c session/lease.c session/placement.c
    session/latency.c session/peer.c session/plan.c session/planning.c session/push.c
    session/request.c session/run.c session/service.c session/session.c session/stream.c
    session/task.c session/watch.c
    session/device_array.c session/device_run.c session/device_work.c session/ordered_job.c
    session/device_state.c session/steps.c)
target_link_libraries(sessions PUBLIC config gpu)

add_executable(fftd
    main.c
    base/systemd.c base/wakeup.c
    life/reload.c life/self_test.c life/server.c life/stop.c life/warmup.c life/watchdog.c
    net/copiers.c net/descriptors.c net/linger.c net/listener.c net/watched.c
    report/http.c report/metrics.c report/monitor.c
    wire/connection.c wire/decode.c wire/frames.c wire/gate.c wire/inbox.c wire/outbox.c
    wire/reply.c wire/ring_lease.c wire/rings.c wire/roster.c wire/status.c wire/tokens.c
    wire/decode_device.c wire/wire.c)
target_link_libraries(fftd PRIVATE sessions PkgConfig::DAEMON_NEEDS)
install(TARGETS fftd COMPONENT daemon)
