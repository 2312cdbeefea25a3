pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(library_test_support STATIC
    device.c feed.c no_staging.c outage.c reference.c support.c tone.c work.c)
target_link_libraries(library_test_support PUBLIC fftd::fftd PkgConfig::CMOCKA Threads::Threads m)

# A test suits any daemon. A scenario needs the one that tests/integration/test_library*.py
# start, and a recovery needs test_reconnect.py to start it again and again. test_haproxy.py runs the
# cluster's program.
set(tests abi arguments arrays copier device_arguments device_order device_values fork
    jobs pending replacing ring run streams threads)
set(scenarios cancel crowd death device_limits pressure quota staging stalled)
set(recoveries device gaps outage poison replacing restart staging stream)
list(TRANSFORM tests PREPEND test_)
list(TRANSFORM scenarios PREPEND scenario_)
list(TRANSFORM recoveries PREPEND recovery_)

foreach(source IN LISTS tests scenarios recoveries ITEMS cluster_failover)
    string(REGEX REPLACE "^([a-z]+)_(.*)" "\\1_library_\\2" program ${source})
    add_test_program(${program} ${source}.c)
    target_link_libraries(${program} PRIVATE library_test_support)
endforeach()
