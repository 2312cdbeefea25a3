fftd_add_backend(cuda backend.c device.c drill.cu fft.c move.cu)
fftd_add_stages(backend_cuda stages.cu --threads=2)
target_link_libraries(backend_cuda PRIVATE CUDA::cufft CUDA::cudart_static)
target_compile_options(backend_cuda PRIVATE $<$<COMPILE_LANGUAGE:C>:-Wno-unused-parameter>)
# The toolkit's library folder is often not on the loader's path.
set_target_properties(backend_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON LINKER_LANGUAGE CUDA)
install(TARGETS backend_cuda LIBRARY DESTINATION ${FFTD_MODULE_DIR} COMPONENT backend-cuda)
