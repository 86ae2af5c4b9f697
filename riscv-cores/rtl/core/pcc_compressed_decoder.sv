// Expands a compressed instruction to the one that it stands for, and passes a full one through. A reserved
// or floating-point encoding becomes all zeros, which is illegal.
module pcc_compressed_decoder
  import pcc_core_pkg::*;
(
    input  logic [31:0] instr_i,
    output logic [31:0] instr_o
);

  function automatic logic [31:0] r_type(logic [6:0] funct7, reg_t rs2, reg_t rs1, logic [2:0] funct3,
                                         reg_t rd, opcode_e opcode);
    return {funct7, rs2, rs1, funct3, rd, opcode};
  endfunction

  function automatic logic [31:0] i_type(logic [11:0] imm, reg_t rs1, logic [2:0] funct3, reg_t rd,
                                         opcode_e opcode);
    return {imm, rs1, funct3, rd, opcode};
  endfunction

  function automatic logic [31:0] store(logic [11:0] imm, reg_t rs2, reg_t rs1, logic [2:0] funct3);
    return {imm[11:5], rs2, rs1, funct3, imm[4:0], OpcodeStore};
  endfunction

  logic [15:0] c;
  // The full register fields, and the three-bit ones that name x8 to x15.
  reg_t high, low, high3, low3;
  logic [5:0] six;
  logic [11:0] signed_six, word_offset, double_offset;

  assign c             = instr_i[15:0];
  assign high          = c[11:7];
  assign low           = c[6:2];
  assign high3         = {2'b01, c[9:7]};
  assign low3          = {2'b01, c[4:2]};
  assign six           = {c[12], c[6:2]};
  assign signed_six    = {{6{c[12]}}, six};
  assign word_offset   = {5'b0, c[5], c[12:10], c[6], 2'b0};
  assign double_offset = {4'b0, c[6:5], c[12:10], 3'b0};

  always_comb begin
    instr_o = '0;
    case (c[1:0])
      2'b00:
      case (c[15:13])
        3'b000:
        if (c[12:5] != '0) begin  // c.addi4spn
          instr_o = i_type({2'b0, c[10:7], c[12:11], c[5], c[6], 2'b0}, RegSp, 0, low3, OpcodeOpImm);
        end
        3'b010:  instr_o = i_type(word_offset, high3, 2, low3, OpcodeLoad);  // c.lw
        3'b011:  instr_o = i_type(double_offset, high3, 3, low3, OpcodeLoad);  // c.ld
        3'b110:  instr_o = store(word_offset, low3, high3, 2);  // c.sw
        3'b111:  instr_o = store(double_offset, low3, high3, 3);  // c.sd
        default: ;
      endcase

      2'b01:
      case (c[15:13])
        3'b000: instr_o = i_type(signed_six, high, 0, high, OpcodeOpImm);  // c.addi
        3'b001: if (high != RegZero) instr_o = i_type(signed_six, high, 0, high, OpcodeOpImm32);  // c.addiw
        3'b010: instr_o = i_type(signed_six, RegZero, 0, high, OpcodeOpImm);  // c.li
        3'b011: begin
          if (six != '0 && high == RegSp) begin  // c.addi16sp
            instr_o = i_type({{3{c[12]}}, c[4:3], c[5], c[2], c[6], 4'b0}, RegSp, 0, RegSp, OpcodeOpImm);
          end else if (six != '0) begin  // c.lui
            instr_o = {{14{c[12]}}, six, high, OpcodeLui};
          end
        end
        3'b100:
        casez ({c[12:10], c[6:5]})
          5'b?_00_??: instr_o = i_type({6'h00, six}, high3, 5, high3, OpcodeOpImm);  // c.srli
          5'b?_01_??: instr_o = i_type({6'h10, six}, high3, 5, high3, OpcodeOpImm);  // c.srai
          5'b?_10_??: instr_o = i_type(signed_six, high3, 7, high3, OpcodeOpImm);  // c.andi
          5'b0_11_00: instr_o = r_type(7'h20, low3, high3, 0, high3, OpcodeOp);  // c.sub
          5'b0_11_01: instr_o = r_type(7'h00, low3, high3, 4, high3, OpcodeOp);  // c.xor
          5'b0_11_10: instr_o = r_type(7'h00, low3, high3, 6, high3, OpcodeOp);  // c.or
          5'b0_11_11: instr_o = r_type(7'h00, low3, high3, 7, high3, OpcodeOp);  // c.and
          5'b1_11_00: instr_o = r_type(7'h20, low3, high3, 0, high3, OpcodeOp32);  // c.subw
          5'b1_11_01: instr_o = r_type(7'h00, low3, high3, 0, high3, OpcodeOp32);  // c.addw
          default: ;
        endcase
        3'b101: begin  // c.j
          instr_o = {c[12], c[8], c[10:9], c[6], c[7], c[2], c[11], c[5:3], {9{c[12]}}, RegZero, OpcodeJal};
        end
        default: begin  // c.beqz, c.bnez
          instr_o = {{4{c[12]}}, c[6:5], c[2], RegZero, high3, 2'b00, c[13],
                     c[11:10], c[4:3], c[12], OpcodeBranch};
        end
      endcase

      2'b10:
      case (c[15:13])
        3'b000: instr_o = i_type({6'h00, six}, high, 1, high, OpcodeOpImm);  // c.slli
        3'b010:
        if (high != RegZero) begin  // c.lwsp
          instr_o = i_type({4'b0, c[3:2], c[12], c[6:4], 2'b0}, RegSp, 2, high, OpcodeLoad);
        end
        3'b011:
        if (high != RegZero) begin  // c.ldsp
          instr_o = i_type({3'b0, c[4:2], c[12], c[6:5], 3'b0}, RegSp, 3, high, OpcodeLoad);
        end
        3'b100:
        if (low != RegZero) begin  // c.add, c.mv
          instr_o = r_type(0, low, c[12] ? high : RegZero, 0, high, OpcodeOp);
        end else if (high != RegZero) begin  // c.jalr, c.jr
          instr_o = i_type(0, high, 0, c[12] ? RegRa : RegZero, OpcodeJalr);
        end else if (c[12]) begin
          instr_o = Ebreak;
        end
        3'b110: instr_o = store({4'b0, c[8:7], c[12:9], 2'b0}, low, RegSp, 2);  // c.swsp
        3'b111: instr_o = store({3'b0, c[9:7], c[12:10], 3'b0}, low, RegSp, 3);  // c.sdsp
        default: ;
      endcase

      default: instr_o = instr_i;
    endcase
  end

endmodule
