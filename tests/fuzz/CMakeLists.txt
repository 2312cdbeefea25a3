# The sources of one of the product's targets, for a fuzz target to build in.
function(sources_of target result)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(REMOVE_ITEM sources main.c)
    list(TRANSFORM sources PREPEND ${folder}/)
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

add_library(fuzz_support STATIC support.c)
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(fuzz_support PUBLIC protocol m)

add_custom_target(fuzz)
function(add_fuzz_target name)
    cmake_parse_arguments(PARSE_ARGV 1 the "" "" "SOURCES;LIBRARIES")
    add_executable(fuzz_${name} ${name}.c ${the_SOURCES})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support ${the_LIBRARIES})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzz fuzz_${name})
endfunction()

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CONTAINERS REQUIRED IMPORTED_TARGET libarchive expat)

sources_of(fftd sources)
add_library(fuzzed_daemon STATIC ${sources})
target_link_libraries(fuzzed_daemon PUBLIC sessions PkgConfig::DAEMON_NEEDS)
add_library(own_daemon STATIC own_daemon.c talk.c)
target_link_libraries(own_daemon PUBLIC fuzz_support fuzzed_daemon)
add_dependencies(own_daemon backend_cpu)

# The library's sleeps run the mock daemon, and its clock is the mock's.
sources_of(libfftd sources)
add_library(fuzzed_library STATIC ${sources})
target_compile_definitions(fuzzed_library PRIVATE ppoll=mock_ppoll clock_gettime=mock_clock_gettime)
target_compile_options(fuzzed_library PRIVATE -U_FORTIFY_SOURCE)
target_link_libraries(fuzzed_library PUBLIC protocol Threads::Threads)

set(sources archive.c array.c auxi.c auxi_xml.c file_name.c formats.c input.c marks.c raw.c
    recording.c riff.c sigmf.c sigmf_meta.c wav.c)
list(TRANSFORM sources PREPEND recording/)
list(APPEND sources encoding.c npy/header.c npy/read.c report.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/client/fftctl/)
add_library(fuzzed_fftctl STATIC modules.c ${sources})
target_link_libraries(fuzzed_fftctl
    PUBLIC fuzz_support fuzzed_library PkgConfig::JANSSON PkgConfig::CONTAINERS)

# Inlined into each of their many loops, the stages would take most of the build's time.
separate_arguments(given_flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
foreach(stages cpu_compute_stages0 cpu_compute_stages1)
    target_compile_options(${stages} PRIVATE ${given_flags} -Dalways_inline=noinline)
endforeach()

add_fuzz_target(frame LIBRARIES gpu)
add_fuzz_target(conversation SOURCES device_steps.c expressions.c specs.c steps.c
    LIBRARIES own_daemon)
add_fuzz_target(expression SOURCES expressions.c)
add_fuzz_target(ring SOURCES bystander.c supplies.c LIBRARIES own_daemon)
add_fuzz_target(replies SOURCES mock_daemon.c LIBRARIES fuzzed_library PkgConfig::JANSSON)
add_fuzz_target(npy LIBRARIES fuzzed_fftctl)
add_fuzz_target(sigmf LIBRARIES fuzzed_fftctl)
add_fuzz_target(wav LIBRARIES fuzzed_fftctl)
add_fuzz_target(recording LIBRARIES fuzzed_fftctl)
add_fuzz_target(config LIBRARIES config)
add_fuzz_target(tokens LIBRARIES fuzzed_daemon fuzzed_library)
