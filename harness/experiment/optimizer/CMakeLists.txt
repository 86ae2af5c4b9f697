pcclab_folder(OPTIMIZE -Og USES system LIBRARIES Pagmo::pagmo)
