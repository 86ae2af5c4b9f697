// Fetches straight on, an instruction a cycle, until the execute stage says otherwise.
module pcc_fetch_stage
  import pcc_core_pkg::*;
(
    input logic clk_i,
    input logic flush_i,

    input logic  start_i,
    input xlen_t entry_i,
    input logic  running_i,
    input logic  hold_i,

    input logic  jump_i,
    input logic  return_i,  // the jump leaves the call
    input xlen_t target_i,

    output xlen_t       address_o,
    input  logic [31:0] data_i,
    input  logic [1:0]  missing_i,

    output id_t id_o
);

  logic returned_q;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      address_o  <= entry_i;
      returned_q <= 1'b0;
    end else if (jump_i) begin
      address_o  <= target_i;
      returned_q <= return_i;
      id_o.valid <= 1'b0;
    end else if (running_i && !hold_i) begin
      address_o <= address_o + (data_i[1:0] == 2'b11 ? 64'd4 : 64'd2);
      id_o <= '{valid: 1'b1, returned: returned_q, missing: missing_i, instr: data_i, pc: address_o};
    end
    if (flush_i) id_o.valid <= 1'b0;
  end

endmodule
