if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${nvcc} CACHE FILEPATH "The CUDA compiler" FORCE)
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for every architecture that this nvcc knows from Turing on, and PTX for later ones.
    execute_process(COMMAND ${nvcc} --list-gpu-code OUTPUT_VARIABLE listed
        COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "[0-9]+" known "${listed}")
    list(SORT known COMPARE NATURAL)
    # Code for the first of a generation runs on the rest of it.
    foreach(architecture IN LISTS known)
        math(EXPR generation "${architecture} / 10")
        if(architecture GREATER_EQUAL 75 AND NOT generation IN_LIST generations)
            list(APPEND generations ${generation})
            list(APPEND architectures ${architecture}-real)
        endif()
    endforeach()
    list(GET architectures -1 newest)
    string(REPLACE -real "" newest ${newest})
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} ${newest}-virtual CACHE STRING
        "GPU architectures to compile kernels for")
endif()
set(CMAKE_CUDA_STANDARD 17)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
# The toolkit's libraries are often not in the loader's cache. CMake adds no such path by itself,
# since nvcc's linker searches there anyway.
get_filename_component(FFTD_CUDA_RPATH ${CUDA_cufft_LIBRARY} DIRECTORY)
if(FFTD_CUDA_RPATH IN_LIST CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES OR
    FFTD_CUDA_RPATH STREQUAL "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
    set(FFTD_CUDA_RPATH "")
endif()
if(FFTD_WERROR)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
