// A five-stage, in-order RV64IMAC core with Zbb, Zbs and three fixed-point instructions. It runs one call at
// a time: `start_i` gives it a function and its arguments, and `done_o` says how that ended. It has no
// privileged state, caches or prediction, so a call's time depends on nothing that came before.
//
//   fetch -> decode -> execute -> memory -> write-back
//     ^        ^        |  ^        |          |
//     +- jump -|--------+  +--------+----------+  forwarding
//              +-------------------------------+
//
// No output depends on an input within a cycle. Memories and the host answer in the cycle of the request.
`include "pcc_assert.svh"

module pcc_core
  import pcc_core_pkg::*;
#(
    // These addresses are those of pcclab_abi.h.
    parameter xlen_t ReturnAddress = 64'h0000_fff0,
    parameter xlen_t StackTop      = 64'h1000_2000
) (
    input logic clk_i,
    input logic rst_ni,  // synchronous

    // The call. It ends at its first jump or taken branch after `budget_i` instructions.
    input  logic        start_i,
    input  xlen_t       entry_i,
    input  xlen_t       arguments_i[Arguments],
    input  logic [31:0] budget_i,
    output logic        done_o,
    output exit_e       exit_o,
    output xlen_t       exit_pc_o,
    output xlen_t       exit_value_o,  // a0, or the address or host call that failed

    // Code: two halfwords from any even address, as two banks can give them.
    output xlen_t       fetch_address_o,
    input  logic [31:0] fetch_data_i,
    input  logic [1:0]  fetch_missing_i,

    // Data: 2**size bytes at any address, as eight banks can give them. Narrow reads come zero-extended.
    output logic       data_request_o,
    output logic       data_write_o,
    output logic [1:0] data_size_o,
    output xlen_t      data_address_o,
    output xlen_t      data_wdata_o,
    input  xlen_t      data_rdata_i,
    input  logic       data_error_i,

    // An ecall sends a0 to a7 in four pairs, and the host answers the last.
    output logic       host_request_o,
    output logic [1:0] host_pair_o,
    output xlen_t      host_even_o,
    output xlen_t      host_odd_o,
    input  xlen_t      host_result_i,
    input  logic       host_error_i,

    // The instruction at `commit_pc_o` is next: all before it are done, and it has changed nothing yet.
    output logic        commit_o,
    output xlen_t       commit_pc_o,
    output logic        commit_load_o,
    output logic        commit_store_o,  // or any atomic; `data_address_o` says where
    output logic        commit_zero_divisor_o,
    // The work before that instruction, or before the call's end.
    output logic [31:0] instructions_o,
    output logic [31:0] cycles_o,
    // The register that the instruction before it wrote, or x0.
    output reg_t        retire_rd_o,
    output xlen_t       retire_value_o
);

  id_t id;
  ex_t ex;
  mem_t mem;
  write_t wb;

  logic running_q;
  logic [31:0] cycle_q;

  // A stage holds whenever the one after it does. `exits` empties all four.
  logic id_holds, ex_holds, mem_holds, exits, flush;
  logic jumps, returns;
  xlen_t target;
  xlen_t rs1_forwarded, rs2_forwarded;
  reg_t id_rs1, id_rs2;
  xlen_t read_a, read_b;

  assign flush = !rst_ni || exits;

  always_ff @(posedge clk_i) begin
    running_q <= !flush && (running_q || start_i);
    if (start_i) cycle_q <= '0;
    else if (running_q) cycle_q <= cycle_q + 1;
  end

  pcc_fetch_stage u_fetch (
      .clk_i,
      .flush_i  (flush),
      .start_i,
      .entry_i,
      .running_i(running_q),
      .hold_i   (id_holds),
      .jump_i   (jumps),
      .return_i (returns),
      .target_i (target),
      .address_o(fetch_address_o),
      .data_i   (fetch_data_i),
      .missing_i(fetch_missing_i),
      .id_o     (id)
  );

  pcc_decode_stage u_decode (
      .clk_i,
      .flush_i        (flush),
      .id_i           (id),
      .cycle_i        (cycle_q),
      .jump_i         (jumps),
      .ex_holds_i     (ex_holds),
      .mem_holds_i    (mem_holds),
      .hold_o         (id_holds),
      .rs1_o          (id_rs1),
      .rs2_o          (id_rs2),
      .rs1_value_i    (read_a),
      .rs2_value_i    (read_b),
      .rs1_forwarded_i(rs1_forwarded),
      .rs2_forwarded_i(rs2_forwarded),
      .ex_o           (ex)
  );

  // An ecall holds the decode stage, and borrows its read ports.
  pcc_register_file #(
      .ReturnAddress(ReturnAddress),
      .StackTop     (StackTop)
  ) u_registers (
      .clk_i,
      .start_i,
      .arguments_i,
      .read_a_i (host_request_o ? RegA0 + {2'b00, host_pair_o, 1'b0} : id_rs1),
      .read_b_i (host_request_o ? RegA0 + {2'b00, host_pair_o, 1'b1} : id_rs2),
      .value_a_o(read_a),
      .value_b_o(read_b),
      .write_i  (wb)
  );

  assign host_even_o = read_a;
  assign host_odd_o  = read_b;

  pcc_execute_stage #(
      .ReturnAddress(ReturnAddress)
  ) u_execute (
      .clk_i,
      .rst_ni,
      .flush_i        (flush),
      .ex_i           (ex),
      .wb_i           (wb),
      .mem_holds_i    (mem_holds),
      .host_answers_i (host_request_o && &host_pair_o),
      .host_result_i,
      .hold_o         (ex_holds),
      .rs1_forwarded_o(rs1_forwarded),
      .rs2_forwarded_o(rs2_forwarded),
      .jump_o         (jumps),
      .return_o       (returns),
      .target_o       (target),
      .mem_o          (mem)
  );

  pcc_memory_stage u_memory (
      .clk_i,
      .rst_ni,
      .start_i,
      .budget_i,
      .mem_i           (mem),
      .target_missing_i(fetch_missing_i[0]),
      .hold_o          (mem_holds),
      .exits_o         (exits),
      .data_request_o,
      .data_write_o,
      .data_size_o,
      .data_address_o,
      .data_wdata_o,
      .data_rdata_i,
      .data_error_i,
      .host_request_o,
      .host_pair_o,
      .host_number_i   (read_b),
      .host_error_i,
      .commit_o,
      .commit_pc_o,
      .commit_load_o,
      .commit_store_o,
      .commit_zero_divisor_o,
      .instructions_o,
      .cycles_o,
      .done_o,
      .exit_o,
      .exit_pc_o,
      .exit_value_o,
      .wb_o            (wb)
  );

  assign retire_rd_o    = wb.rd;
  assign retire_value_o = wb.value;

  `PCC_ASSERT(StartsOnlyWhenIdle, start_i |-> !running_q)
  `PCC_ASSERT(IdleMeansEmpty, !running_q |-> !id.valid && !ex.valid && !mem.valid && wb.rd == RegZero)
  `PCC_ASSERT(ReportedCyclesAreTheClocks, done_o && exit_o == ExitReturn |-> cycles_o == cycle_q)
  `PCC_ASSERT(StallsReachBack, (!mem_holds || ex_holds) && (!ex_holds || id_holds))
  `PCC_ASSERT(JumpLeavesTwoBubbles, mem.valid && mem.jumps |-> !id.valid && !ex.valid)
  `PCC_ASSERT(TargetIsFetchedBehindItsJump, mem.valid && mem.jumps |-> fetch_address_o == mem.address)

endmodule
