pcclab_folder(OPTIMIZE -O1 USES experiment/optimizer experiment/sweep observe)
