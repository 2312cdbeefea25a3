add_subdirectory(library)
add_subdirectory(offload)
add_subdirectory(fftctl)
add_subdirectory(examples)
