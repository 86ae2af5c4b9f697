// Restoring division, a bit a cycle whatever the operands, between a cycle that takes their magnitudes and
// one that puts the sign back: 66 cycles, or 34 for a word. It also makes the 16.16 reciprocal, 2**32 / x.
`include "pcc_assert.svh"

module pcc_divider
  import pcc_core_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    // This stays high, with the controls steady, until `done_o`. The operands count only in the first cycle.
    input logic  enable_i,
    input logic  reciprocal_i,  // of a_i; the next two are then low
    input logic  unsigned_i,
    input logic  remainder_i,
    input logic  word_i,
    input xlen_t a_i,
    input xlen_t b_i,

    output logic  done_o,
    output logic  zero_divisor_o,
    output xlen_t result_o
);

  logic narrow, busy_q, negate_q;
  logic [6:0] bits_left_q;
  // The dividend leaves the top of `quotient_q` as the quotient enters at the bottom.
  xlen_t quotient_q, remainder_q, divisor_q;

  assign narrow         = word_i || reciprocal_i;
  assign done_o         = busy_q && bits_left_q == '0;
  assign zero_divisor_o = divisor_q == '0;

  function automatic logic is_negative(xlen_t operand);
    return !unsigned_i && operand[narrow ? 31 : 63];
  endfunction

  function automatic xlen_t magnitude(xlen_t operand);
    xlen_t positive = is_negative(operand) ? -operand : operand;
    return narrow ? {32'b0, positive[31:0]} : positive;
  endfunction

  xlen_t shifted;
  logic fits;

  assign shifted = {remainder_q[62:0], quotient_q[63]};
  assign fits    = remainder_q[63] || shifted >= divisor_q;

  always_ff @(posedge clk_i) begin
    busy_q <= enable_i && !done_o;
    if (enable_i && !busy_q) begin
      bits_left_q <= narrow ? 32 : 64;
      if (reciprocal_i) begin
        // The dividend's one set bit is already shifted in. Divisors of 0 and 1 then give all ones.
        remainder_q <= 1;
        quotient_q  <= '0;
        divisor_q   <= magnitude(a_i);
        negate_q    <= is_negative(a_i);
      end else begin
        remainder_q <= '0;
        quotient_q  <= narrow ? magnitude(a_i) << 32 : magnitude(a_i);
        divisor_q   <= magnitude(b_i);
        // Division by zero gives all ones, whatever the dividend's sign.
        negate_q    <= remainder_i ? is_negative(a_i) :
                                     is_negative(a_i) != is_negative(b_i) && magnitude(b_i) != '0;
      end
    end else if (busy_q && !done_o) begin
      bits_left_q <= bits_left_q - 1;
      remainder_q <= fits ? shifted - divisor_q : shifted;
      quotient_q  <= {quotient_q[62:0], fits};
    end
  end

  always_comb begin
    result_o = remainder_i ? remainder_q : quotient_q;
    // A negative reciprocal stops at -2**31.
    if (reciprocal_i && negate_q && quotient_q[31]) result_o[30:0] = '0;
    if (negate_q) result_o = -result_o;
    if (narrow) result_o = sign_extend_word(result_o[31:0]);
  end

  `PCC_ASSERT(RemainderStaysBelowDivisor, busy_q && divisor_q > 1 |-> remainder_q < divisor_q)

endmodule
