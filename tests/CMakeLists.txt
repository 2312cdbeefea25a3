foreach(folder unit library faulty bench soak)
    add_subdirectory(${folder})
endforeach()
