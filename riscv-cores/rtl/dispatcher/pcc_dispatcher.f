// Verilator's arguments for the dispatcher, from riscv-cores/rtl.
-I. -y dispatcher dispatcher/pcc_event_pkg.sv dispatcher/pcc_dispatcher.sv --top-module pcc_dispatcher
