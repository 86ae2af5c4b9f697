// Everything that takes one cycle: RV64I, Zbb and Zbs.
module pcc_alu
  import pcc_core_pkg::*;
(
    input  alu_op_e op_i,
    input  logic    word_i,
    input  xlen_t   a_i,
    input  xlen_t   b_i,
    output xlen_t   result_o
);

  // One rotator serves every shift: a mask then clears, or fills with the sign, what came round.
  function automatic xlen_t shift(alu_op_e op, logic word, xlen_t a, logic [5:0] b);
    logic left = op == AluSll || op == AluRol;
    logic [5:0] amount = {b[5] && !word, b[4:0]};
    logic [5:0] rightwards = left ? -amount : amount;
    xlen_t source = word ? {2{a[31:0]}} : a;
    xlen_t rotated = source >> rightwards | source << 6'(-rightwards);
    xlen_t kept = left ? ~64'b0 << amount : ~64'b0 >> {word || amount[5], amount[4:0]};
    if (op == AluRol || op == AluRor) return rotated;
    return rotated & kept | (op == AluSra && source[63] ? ~kept : '0);
  endfunction

  // One counter serves all three counts, once the zeros in question have been turned into the only ones.
  function automatic xlen_t count(alu_op_e op, logic word, xlen_t a);
    xlen_t ones = word ? {32'b0, a[31:0]} : a;
    if (op == AluCtz) ones = ~ones & (ones - 1);
    if (op == AluClz) begin
      for (int span = 1; span < 64; span *= 2) ones |= ones >> span;
      ones = ~ones;
    end
    if (word) ones[63:32] = '0;
    return xlen_t'($countones(ones));
  endfunction

  logic less;
  xlen_t single_bit, full;

  assign less = op_i inside {AluSlt, AluMin, AluMax} ? $signed(a_i) < $signed(b_i) : a_i < b_i;
  assign single_bit = 64'b1 << b_i[5:0];

  always_comb begin
    full = '0;
    case (op_i)
      AluAdd:                                 full = a_i + b_i;
      AluSub:                                 full = a_i - b_i;
      AluSlt, AluSltu:                        full = xlen_t'(less);
      AluXor:                                 full = a_i ^ b_i;
      AluOr:                                  full = a_i | b_i;
      AluAnd:                                 full = a_i & b_i;
      AluSll, AluSrl, AluSra, AluRol, AluRor: full = shift(op_i, word_i, a_i, b_i[5:0]);
      AluAndn:                                full = a_i & ~b_i;
      AluOrn:                                 full = a_i | ~b_i;
      AluXnor:                                full = ~(a_i ^ b_i);
      AluClz, AluCtz, AluCpop:                full = count(op_i, word_i, a_i);
      AluMax, AluMaxu:                        full = less ? b_i : a_i;
      AluMin, AluMinu:                        full = less ? a_i : b_i;
      AluSextB:                               full = {{56{a_i[7]}}, a_i[7:0]};
      AluSextH:                               full = {{48{a_i[15]}}, a_i[15:0]};
      AluZextH:                               full = {48'b0, a_i[15:0]};
      AluOrcB:                                for (int i = 0; i < 8; i++) full[8*i+:8] = {8{|a_i[8*i+:8]}};
      AluRev8:                                for (int i = 0; i < 8; i++) full[8*i+:8] = a_i[56-8*i+:8];
      AluBclr:                                full = a_i & ~single_bit;
      AluBext:                                full = xlen_t'(|(a_i & single_bit));
      AluBinv:                                full = a_i ^ single_bit;
      AluBset:                                full = a_i | single_bit;
      default:                                ;
    endcase
  end

  assign result_o = word_i ? sign_extend_word(full[31:0]) : full;

endmodule
