add_subdirectory(text)

pcclab_folder(OPTIMIZE -O1 USES document formats/text workload LIBRARIES yaml-cpp)
