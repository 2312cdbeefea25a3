pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_executable(fftctl
    arguments.c bench.c cell.c latency.c main.c npy_header.c npy_read.c npy_write.c output_file.c
    overview.c report.c samples.c screen.c spot_check.c status.c top.c transform.c)
target_link_libraries(fftctl PRIVATE libfftd PkgConfig::JANSSON m)
set_target_properties(fftctl PROPERTIES INSTALL_RPATH "$ORIGIN/${FFTD_BIN_TO_LIB}")
install(TARGETS fftctl)
