pcclab_folder(OPTIMIZE -O3 USES system LIBRARIES ${LIBCSV} APART json_reader.cpp)
# RapidJSON 1.1 adds to a null pointer to see whether its empty stack has room.
set_source_files_properties(json_reader.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
