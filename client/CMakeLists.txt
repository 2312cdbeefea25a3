add_subdirectory(library)
add_subdirectory(fftctl)
add_subdirectory(examples)
