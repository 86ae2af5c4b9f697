pcclab_folder(OPTIMIZE -O3 USES backend/testbed/card LIBRARIES ${IBVERBS} ${RDMACM})
