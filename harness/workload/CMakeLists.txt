pcclab_folder(OPTIMIZE -O3 USES system)
