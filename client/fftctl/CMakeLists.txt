pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo)
pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET sndfile)
pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)

add_executable(fftctl
    arguments.c encoding.c main.c module.c output_file.c report.c samples.c screen.c
    analysis/analysis.c
    bench/bench.c bench/latency.c bench/operands.c bench/spot_check.c
    exec/exec.c
    fft/transform.c
    npy/header.c npy/read.c npy/write.c
    plot/caption.c plot/history.c plot/scale.c plot/terminal.c
    recording/array.c recording/auxi.c recording/file_name.c recording/formats.c recording/input.c
    recording/marks.c recording/raw.c recording/recording.c recording/riff.c recording/sigmf.c
    recording/sigmf_meta.c recording/wav.c
    spectra/destination.c spectra/feed.c spectra/live.c spectra/progress.c
    spectra/spectrum.c spectra/waterfall.c
    status/cell.c status/overview.c status/status.c status/top.c)
target_compile_definitions(fftctl PRIVATE FFTCTL_LIBRARIES="${FFTD_BIN_TO_LIB}"
    FFTCTL_FFTW_LIBRARY="libfftd-fftw.so.${PROJECT_VERSION_MAJOR}")
target_link_libraries(fftctl PRIVATE libfftd offload PkgConfig::JANSSON m ${CMAKE_DL_LIBS})
set_target_properties(fftctl PROPERTIES
    INSTALL_RPATH "$ORIGIN/${FFTD_BIN_TO_LIB}" ENABLE_EXPORTS ON)
install(TARGETS fftctl)

# See module.h. A module calls the program's functions.
function(add_fftctl_module name library)
    add_library(fftctl_${name} MODULE ${ARGN})
    target_include_directories(fftctl_${name} PRIVATE
        $<TARGET_PROPERTY:libfftd,INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_libraries(fftctl_${name} PRIVATE ${library} m)
    set_target_properties(fftctl_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/fftctl)
    add_dependencies(fftctl fftctl_${name})
    install(TARGETS fftctl_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/fftctl)
endfunction()

add_fftctl_module(picture PkgConfig::CAIRO plot/canvas.c plot/picture.c)
add_fftctl_module(sound PkgConfig::SNDFILE recording/sound.c)
add_fftctl_module(archive PkgConfig::ARCHIVE recording/archive.c)
add_fftctl_module(auxi_xml PkgConfig::EXPAT recording/auxi_xml.c)
