# The package's extension. With the stable ABI, one build serves every Python from 3.10 on.
if(NOT FFTD_PYTHON_HEADERS)
    find_package(Python 3.10 COMPONENTS Interpreter Development.Module QUIET)
    if(Python_Development.Module_FOUND)
        set(FFTD_PYTHON_HEADERS ${Python_INCLUDE_DIRS})
    endif()
endif()
if(NOT FFTD_PYTHON_HEADERS)
    set(remedy "the headers of Python 3.10 or later (on Debian and Ubuntu: python3-dev)")
    if(SKBUILD)
        message(FATAL_ERROR "The Python package needs ${remedy}")
    endif()
    message(NOTICE "Building no extension for the Python package, which needs ${remedy}")
    return()
endif()

add_library(python_core MODULE
    core/array.c core/call_key.c core/job.c core/module.c core/offload.c core/warm_call.c)
target_compile_definitions(python_core PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_include_directories(python_core SYSTEM PRIVATE ${FFTD_PYTHON_HEADERS})
target_link_libraries(python_core PRIVATE libfftd offload)
# fftd/_core.py looks for it here, and loads it after libfftd.
set_target_properties(python_core PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
    C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/.."
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${FFTD_MODULE_DIR})
install(TARGETS python_core LIBRARY DESTINATION ${FFTD_MODULE_DIR})
