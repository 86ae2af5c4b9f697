// Forwards operands, computes, and resolves jumps. Nothing here starts while the memory stage holds.
`include "pcc_assert.svh"

module pcc_execute_stage
  import pcc_core_pkg::*;
#(
    parameter xlen_t ReturnAddress = '0
) (
    input logic clk_i,
    input logic rst_ni,
    input logic flush_i,

    input ex_t    ex_i,
    input write_t wb_i,

    input  logic  mem_holds_i,
    input  logic  host_answers_i,
    input  xlen_t host_result_i,
    output logic  hold_o,

    output xlen_t rs1_forwarded_o,
    output xlen_t rs2_forwarded_o,

    output logic  jump_o,
    output logic  return_o,
    output xlen_t target_o,

    output mem_t mem_o
);

  control_t control;
  kind_e kind;
  logic active;
  xlen_t rs1, rs2;

  assign control = ex_i.control;
  assign kind    = control.kind;
  assign active  = ex_i.valid && !mem_holds_i;

  // The younger of two writers wins.
  function automatic xlen_t forward(reg_t index, xlen_t as_read);
    if (index == RegZero) return '0;
    if (mem_o.valid && index == mem_o.rd) return mem_o.value;
    return index == wb_i.rd ? wb_i.value : as_read;
  endfunction

  always_comb begin
    rs1 = forward(control.rs1, ex_i.rs1_value);
    rs2 = forward(control.rs2, ex_i.rs2_value);
  end

  assign rs1_forwarded_o = rs1;
  assign rs2_forwarded_o = rs2;

  // The ALU also adds up addresses and targets.
  xlen_t alu_result;

  pcc_alu u_alu (
      .op_i    (control.alu_op),
      .word_i  (control.word),
      .a_i     (control.a_is_pc ? ex_i.pc : rs1),
      .b_i     (control.b_is_imm ? sign_extend_word(ex_i.imm) : rs2),
      .result_o(alu_result)
  );

  logic condition;

  always_comb begin
    case (control.funct3[2:1])
      2'b10:   condition = $signed(rs1) < $signed(rs2);
      2'b11:   condition = rs1 < rs2;
      default: condition = rs1 == rs2;
    endcase
  end

  assign jump_o = active &&
                  (kind inside {KindJal, KindJalr} || (kind == KindBranch && condition != control.funct3[0]));
  assign target_o = {alu_result[63:1], 1'b0};
  assign return_o = kind == KindJalr && target_o == ReturnAddress;

  logic multiplies, divides, iterates;
  logic multiplied, divided, iterated, zero_divisor;
  xlen_t product, quotient;
  logic [31:0] log_or_power;

  assign multiplies = active && kind == KindMultiply;
  assign divides    = active && (kind == KindDivide || kind == KindReciprocal);
  assign iterates   = active && kind == KindLogPower;

  pcc_multiplier u_multiplier (
      .clk_i,
      .enable_i(multiplies),
      .funct_i (control.funct3[1:0]),
      .word_i  (control.word),
      .a_i     (rs1),
      .b_i     (rs2),
      .done_o  (multiplied),
      .result_o(product)
  );

  pcc_divider u_divider (
      .clk_i,
      .rst_ni,
      .enable_i      (divides),
      .reciprocal_i  (kind == KindReciprocal),
      .unsigned_i    (control.funct3[0]),
      .remainder_i   (control.funct3[1]),
      .word_i        (control.word),
      .a_i           (rs1),
      .b_i           (rs2),
      .done_o        (divided),
      .zero_divisor_o(zero_divisor),
      .result_o      (quotient)
  );

  pcc_log_power u_log_power (
      .clk_i,
      .rst_ni,
      .enable_i(iterates),
      .power_i (control.funct3[1]),
      .x_i     (rs1[31:0]),
      .done_o  (iterated),
      .result_o(log_or_power)
  );

  assign hold_o = mem_holds_i ||
                  (multiplies && !multiplied) || (divides && !divided) || (iterates && !iterated);

  xlen_t value;

  always_comb begin
    case (kind)
      KindJal, KindJalr:          value = ex_i.pc + (ex_i.compressed ? 64'd2 : 64'd4);
      KindStore, KindAtomic:      value = rs2;
      KindMultiply:               value = product;
      KindDivide, KindReciprocal: value = quotient;
      KindLogPower:               value = sign_extend_word(log_or_power);
      default:                    value = alu_result;
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (flush_i) begin
      // The rest stays, since it tells when the call ended.
      mem_o.valid <= 1'b0;
    end else if (mem_holds_i) begin
      // From here the answer is forwarded like any other result.
      if (host_answers_i) mem_o.value <= host_result_i;
    end else if (hold_o || !ex_i.valid) begin
      mem_o.valid <= 1'b0;
    end else begin
      mem_o.valid        <= 1'b1;
      mem_o.jumps        <= jump_o;
      mem_o.returns      <= return_o;
      mem_o.zero_divisor <= kind == KindDivide && zero_divisor;
      mem_o.kind         <= kind;
      mem_o.amo          <= control.amo;
      mem_o.funct3       <= control.funct3;
      // A link would be of no use after the return, and could replace the result.
      mem_o.rd           <= return_o ? RegZero : control.rd;
      mem_o.cycles       <= ex_i.cycles;
      mem_o.value        <= value;
      mem_o.address      <= jump_o ? target_o : alu_result;
      mem_o.pc           <= ex_i.pc;
    end
  end

  `PCC_ASSERT(NeverForwardsALoadTooSoon,
              ex_i.valid && mem_o.valid && comes_from_memory(mem_o.kind) && mem_o.rd != RegZero |->
              control.rs1 != mem_o.rd && control.rs2 != mem_o.rd)
  `PCC_ASSERT(JumpsOnlyAsItLeaves, jump_o |-> !hold_o)
  `PCC_ASSERT(UnitsFinishOnlyTheirOwn, ex_i.valid |->
              (!multiplied || multiplies) && (!divided || divides) && (!iterated || iterates))

endmodule
