// Three cycles: take the operands, form four 32 x 32 products, and add them up.
module pcc_multiplier
  import pcc_core_pkg::*;
(
    input logic clk_i,

    // This stays high, with the controls steady, until `done_o`. The operands count only in the first cycle.
    input logic       enable_i,
    input logic [1:0] funct_i,  // mul, mulh, mulhsu, mulhu
    input logic       word_i,
    input xlen_t      a_i,
    input xlen_t      b_i,

    output logic  done_o,
    output xlen_t result_o
);

  localparam logic [1:0] Mul = 0, Mulh = 1, Mulhu = 3;

  logic [1:0] step_q;
  xlen_t a_q, b_q, low_low_q, low_high_q, high_low_q, high_high_q, excess_q;

  assign done_o = step_q == 2;

  always_ff @(posedge clk_i) begin
    step_q <= enable_i && !done_o ? step_q + 1 : '0;
    if (enable_i && step_q == 0) begin
      a_q <= a_i;
      b_q <= b_i;
    end
    if (step_q == 1) begin
      low_low_q   <= 64'(a_q[31:0]) * 64'(b_q[31:0]);
      low_high_q  <= 64'(a_q[31:0]) * 64'(b_q[63:32]);
      high_low_q  <= 64'(a_q[63:32]) * 64'(b_q[31:0]);
      high_high_q <= 64'(a_q[63:32]) * 64'(b_q[63:32]);
      // A negative operand taken as unsigned is 2**64 too great, which adds the other to the upper half.
      excess_q    <= (funct_i != Mulhu && a_q[63] ? b_q : '0) + (funct_i == Mulh && b_q[63] ? a_q : '0);
    end
  end

  logic [33:0] middle;
  xlen_t upper;

  assign middle = 34'(low_low_q[63:32]) + 34'(low_high_q[31:0]) + 34'(high_low_q[31:0]);
  assign upper = high_high_q + 64'(low_high_q[63:32]) + 64'(high_low_q[63:32]) +
                 64'(middle[33:32]) - excess_q;
  assign result_o = funct_i != Mul ? upper :
                    word_i ? sign_extend_word(low_low_q[31:0]) : {middle[31:0], low_low_q[31:0]};

endmodule
