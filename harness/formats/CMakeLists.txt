pcclab_folder(OPTIMIZE -O2 USES document workload APART json_stream.cpp)
# RapidJSON 1.1 adds to a null pointer to see whether its empty stack has room.
set_source_files_properties(json_stream.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
