// Decodes, reads the registers, and waits a cycle behind a load whose value it needs.
module pcc_decode_stage
  import pcc_core_pkg::*;
(
    input logic clk_i,
    input logic flush_i,

    input id_t         id_i,
    input logic [31:0] cycle_i,

    input  logic jump_i,
    input  logic ex_holds_i,
    input  logic mem_holds_i,
    output logic hold_o,

    output reg_t  rs1_o,
    output reg_t  rs2_o,
    input  xlen_t rs1_value_i,
    input  xlen_t rs2_value_i,
    // The operands of the instruction in the execute stage.
    input  xlen_t rs1_forwarded_i,
    input  xlen_t rs2_forwarded_i,

    output ex_t ex_o
);

  localparam logic [31:0] StagesToWriteBack = 3;

  logic compressed, load_use;
  logic [31:0] expanded, imm;
  control_t decoded, control;

  assign compressed = id_i.instr[1:0] != 2'b11;

  pcc_compressed_decoder u_expander (
      .instr_i(id_i.instr),
      .instr_o(expanded)
  );

  pcc_decoder u_decoder (
      .instr_i  (expanded),
      .control_o(decoded),
      .imm_o    (imm)
  );

  always_comb begin
    control = '0;
    if (id_i.returned) begin
      // It carries the call's result out, as a0 + x0.
      control.kind   = KindReturn;
      control.alu_op = AluAdd;
      control.rs1    = RegA0;
    end else if (id_i.missing[0]) begin
      control.kind = KindNoCode;
    end else if (id_i.missing[1] && !compressed) begin
      control.kind = KindIllegal;
    end else begin
      control = decoded;
    end
  end

  assign rs1_o = control.rs1;
  assign rs2_o = control.rs2;

  assign load_use = id_i.valid && ex_o.valid && comes_from_memory(ex_o.control.kind) &&
                    ex_o.control.rd != RegZero && (ex_o.control.rd == rs1_o || ex_o.control.rd == rs2_o);
  assign hold_o = ex_holds_i || load_use;

  always_ff @(posedge clk_i) begin
    if (ex_holds_i) begin
      // What is being forwarded will have left the pipeline by the time the wait is over.
      ex_o.rs1_value <= rs1_forwarded_i;
      ex_o.rs2_value <= rs2_forwarded_i;
      if (mem_holds_i) ex_o.cycles <= ex_o.cycles + 1;
    end else begin
      ex_o.valid      <= id_i.valid && !load_use && !jump_i;
      ex_o.compressed <= compressed;
      ex_o.control    <= control;
      ex_o.cycles     <= cycle_i + StagesToWriteBack;
      ex_o.imm        <= imm;
      ex_o.rs1_value  <= rs1_value_i;
      ex_o.rs2_value  <= rs2_value_i;
      ex_o.pc         <= id_i.pc;
    end
    if (flush_i) ex_o.valid <= 1'b0;
  end

endmodule
