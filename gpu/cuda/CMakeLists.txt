fftd_add_backend(cuda backend.c device.c bandwidth.cu fft.c move.cu)
fftd_add_stages(backend_cuda stages.cu --threads=2)
fftd_add_stages(backend_cuda programs.cu --threads=2)
fftd_add_stages(backend_cuda evaluate.cu --threads=2)
target_link_libraries(backend_cuda PRIVATE CUDA::cufft CUDA::cudart_static)
target_compile_options(backend_cuda PRIVATE $<$<COMPILE_LANGUAGE:C>:-Wno-unused-parameter>)
set_target_properties(backend_cuda PROPERTIES LINKER_LANGUAGE CUDA
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${FFTD_CUDA_RPATH}")
install(TARGETS backend_cuda LIBRARY DESTINATION ${FFTD_MODULE_DIR} COMPONENT backend-cuda)
