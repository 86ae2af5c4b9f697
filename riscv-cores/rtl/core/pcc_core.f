// Verilator's arguments for the core, from riscv-cores/rtl.
-I. -y core core/pcc_core_pkg.sv core/pcc_core.sv --top-module pcc_core
