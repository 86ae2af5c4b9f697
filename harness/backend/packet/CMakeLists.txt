pcclab_folder(OPTIMIZE -O3 USES backend/common recording)
