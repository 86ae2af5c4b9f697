pcclab_folder(OPTIMIZE -O1 USES scenario)
