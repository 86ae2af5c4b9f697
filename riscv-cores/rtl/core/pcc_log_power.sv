// log2(x) and 2**x on 16.16 values, in 18 cycles: one to set up, one for each fraction bit on a shared 32 x
// 32 multiplier, and one to finish. The mantissa lies in [1, 2), with 31 fraction bits.
//
// log2: squaring the mantissa doubles its logarithm, which brings the next bit into the integer part.
// 2**x: each set bit of the fraction multiplies the mantissa by 2**(1/2), 2**(1/4), and so on.
`include "pcc_assert.svh"

module pcc_log_power (
    input logic clk_i,
    input logic rst_ni,

    // This stays high, with `power_i` steady, until `done_o`. The operand counts only in the first cycle.
    input logic        enable_i,
    input logic        power_i,
    input logic [31:0] x_i,

    output logic        done_o,
    output logic [31:0] result_o
);

  // Each is the square root of the one before, rounded down.
  localparam logic [31:0] RootsOfTwo[16] = '{
      32'hb504_f333, 32'h9837_f051, 32'h8b95_c1e3, 32'h85aa_c367,
      32'h82cd_8698, 32'h8164_d1f3, 32'h80b1_ed4f, 32'h8058_d7d2,
      32'h802c_6436, 32'h8016_302e, 32'h800b_179b, 32'h8005_8bae,
      32'h8002_c5cf, 32'h8001_62e5, 32'h8000_b172, 32'h8000_58b8
  };

  logic busy_q;
  logic [4:0] step_q;
  logic [31:0] mantissa_q;
  // A logarithm's bits are shifted into the fraction, and a power's are shifted out of it.
  logic signed [15:0] whole_q;
  logic [15:0] fraction_q;

  function automatic logic [4:0] top_bit(logic [31:0] x);
    logic [4:0] top = '0;
    for (int i = 1; i < 32; i++) if (x[i]) top = 5'(i);
    return top;
  endfunction

  logic [31:0] factor;
  logic [32:0] product;  // in [1, 4)

  assign factor  = power_i ? RootsOfTwo[step_q[3:0]] : mantissa_q;
  assign product = 33'(64'(mantissa_q) * 64'(factor) >> 31);
  assign done_o  = busy_q && step_q[4];

  always_ff @(posedge clk_i) begin
    busy_q <= enable_i && !done_o;
    if (enable_i && !busy_q) begin
      step_q <= '0;
      if (power_i) begin
        mantissa_q <= 32'h8000_0000;
        whole_q    <= x_i[31:16];
        fraction_q <= x_i[15:0];
      end else begin
        // For 0 the mantissa stays 0, so the result is the least that there is.
        mantissa_q <= x_i << ~top_bit(x_i);
        whole_q    <= x_i == '0 ? 16'h8000 : 16'(top_bit(x_i)) - 16;
      end
    end else if (busy_q && !done_o) begin
      step_q     <= step_q + 1;
      fraction_q <= {fraction_q[14:0], product[32]};
      if (!power_i || fraction_q[15]) mantissa_q <= product[32] ? product[32:1] : product[31:0];
    end
  end

  always_comb begin
    if (!power_i) result_o = {whole_q, fraction_q};
    else if (whole_q >= 16) result_o = '1;
    else if (whole_q < -16) result_o = '0;
    else result_o = mantissa_q >> 5'(5'd15 - whole_q[4:0]);
  end

  `PCC_ASSERT(MantissaStaysNormal, busy_q |-> mantissa_q[31] || mantissa_q == '0)
  `PCC_ASSERT(PowerStaysBelowTwo, enable_i && busy_q && !done_o && power_i && fraction_q[15] |-> !product[32])

endmodule
