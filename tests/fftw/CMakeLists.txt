pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(TEST_FFTW REQUIRED IMPORTED_TARGET fftw3)

# The stand-in is linked in front of FFTW here; the other tests preload it.
add_test_program(fftw_scenarios scenarios.c)
target_link_libraries(fftw_scenarios PRIVATE
    fftd_fftw PkgConfig::TEST_FFTW PkgConfig::CMOCKA Threads::Threads m)
