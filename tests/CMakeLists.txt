foreach(folder unit library faulty bench)
    add_subdirectory(${folder})
endforeach()
