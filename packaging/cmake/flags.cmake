set(c_flags -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
    -Wmissing-prototypes -Wvla)
# Else position-independent code may inline no function that is not static.
list(APPEND c_flags -fno-semantic-interposition)
# Else a prefetch on x86-64 is always one for reading.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mprfchw FFTD_HAVE_PREFETCHW)
if(FFTD_HAVE_PREFETCHW)
    list(APPEND c_flags -mprfchw)
endif()
if(FFTD_WERROR)
    list(APPEND c_flags -Werror)
endif()
if(FFTD_FUZZ)
    set(FFTD_SANITIZE address,undefined,fuzzer-no-link)
elseif(FFTD_SANITIZE)
    # A report needs only line numbers, and instrumented code is slow to optimise.
    list(APPEND c_flags -O1 -g1)
endif()
if(FFTD_SANITIZE)
    list(APPEND c_flags -fsanitize=${FFTD_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${FFTD_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>")

# Assertions guard against the project's own bugs, in every build.
foreach(type RELEASE RELWITHDEBINFO MINSIZEREL)
    string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_${type} "${CMAKE_C_FLAGS_${type}}")
endforeach()
