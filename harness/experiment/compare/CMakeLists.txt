pcclab_folder(OPTIMIZE -Og USES experiment/runner APART student_t.cpp)
