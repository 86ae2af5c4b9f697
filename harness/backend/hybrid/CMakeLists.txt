pcclab_folder(OPTIMIZE -O2 USES backend/packet)
