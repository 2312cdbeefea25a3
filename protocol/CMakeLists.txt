# Apart, so that backend modules can report errors without linking msgpack-c.
add_library(fault STATIC fault.c common/text.c)

add_library(protocol STATIC
    choices.c cursor.c dtype.c endpoint.c expression.c fields.c frame.c geometry.c spec.c
    spec_codec.c spec_queries.c spec_rules.c spec_text.c token_file.c view.c writer.c
    common/id_table.c)
target_link_libraries(protocol PUBLIC fault msgpack_static)
