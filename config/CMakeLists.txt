pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)

add_library(config STATIC
    devices.c file.c flags.c group.c keys.c plans.c quantity.c settings.c values.c)
target_link_libraries(config PUBLIC protocol PRIVATE PkgConfig::INIH)

# Debian's and Ubuntu's inih can lift its limit of 200 bytes a line at run time.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::INIH)
check_symbol_exists(ini_max_line ini.h INIH_HAS_OPTIONS)
if(INIH_HAS_OPTIONS)
    target_compile_definitions(config PRIVATE INIH_HAS_OPTIONS)
endif()

configure_file(fftd.conf ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_DATADIR}/fftd/fftd.conf COPYONLY)
install(FILES fftd.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/fftd)
