// Decodes a 32-bit instruction into the pipeline's controls.
module pcc_decoder
  import pcc_core_pkg::*;
(
    input  logic [31:0] instr_i,
    output control_t    control_o,
    output logic [31:0] imm_o
);

  // Each of these four is AluNone for an encoding that its opcode lacks.

  function automatic alu_op_e op(logic [6:0] funct7, logic [2:0] funct3);
    case (funct7)
      7'h00:
      case (funct3)
        0: return AluAdd;
        1: return AluSll;
        2: return AluSlt;
        3: return AluSltu;
        4: return AluXor;
        5: return AluSrl;
        6: return AluOr;
        default: return AluAnd;
      endcase
      7'h20:
      case (funct3)
        0: return AluSub;
        4: return AluXnor;
        5: return AluSra;
        6: return AluOrn;
        7: return AluAndn;
        default: return AluNone;
      endcase
      7'h05:
      case (funct3)
        4: return AluMin;
        5: return AluMinu;
        6: return AluMax;
        7: return AluMaxu;
        default: return AluNone;
      endcase
      7'h30: return funct3 == 1 ? AluRol : funct3 == 5 ? AluRor : AluNone;
      7'h24: return funct3 == 1 ? AluBclr : funct3 == 5 ? AluBext : AluNone;
      7'h34: return funct3 == 1 ? AluBinv : AluNone;
      7'h14: return funct3 == 1 ? AluBset : AluNone;
      default: return AluNone;
    endcase
  endfunction

  function automatic alu_op_e op_32(logic [6:0] funct7, reg_t rs2, logic [2:0] funct3);
    case ({funct7, funct3})
      {7'h00, 3'd0}: return AluAdd;
      {7'h20, 3'd0}: return AluSub;
      {7'h00, 3'd1}: return AluSll;
      {7'h00, 3'd5}: return AluSrl;
      {7'h20, 3'd5}: return AluSra;
      {7'h30, 3'd1}: return AluRol;
      {7'h30, 3'd5}: return AluRor;
      {7'h04, 3'd4}: return rs2 == RegZero ? AluZextH : AluNone;
      default: return AluNone;
    endcase
  endfunction

  function automatic alu_op_e op_imm(logic [11:0] funct12, logic [2:0] funct3);
    if (funct3[1:0] != 2'b01) return op(7'h00, funct3);
    casez ({funct3[2], funct12})
      13'b0_000000_??????: return AluSll;
      13'b0_010010_??????: return AluBclr;
      13'b0_011010_??????: return AluBinv;
      13'b0_001010_??????: return AluBset;
      13'b0_011000_000000: return AluClz;
      13'b0_011000_000001: return AluCtz;
      13'b0_011000_000010: return AluCpop;
      13'b0_011000_000100: return AluSextB;
      13'b0_011000_000101: return AluSextH;
      13'b1_000000_??????: return AluSrl;
      13'b1_010000_??????: return AluSra;
      13'b1_011000_??????: return AluRor;
      13'b1_010010_??????: return AluBext;
      13'b1_001010_000111: return AluOrcB;
      13'b1_011010_111000: return AluRev8;
      default: return AluNone;
    endcase
  endfunction

  function automatic alu_op_e op_imm_32(logic [11:0] funct12, logic [2:0] funct3);
    casez ({funct3, funct12})
      15'b000_???????_?????: return AluAdd;
      15'b001_0000000_?????: return AluSll;
      15'b001_0110000_00000: return AluClz;
      15'b001_0110000_00001: return AluCtz;
      15'b001_0110000_00010: return AluCpop;
      15'b101_0000000_?????: return AluSrl;
      15'b101_0100000_?????: return AluSra;
      15'b101_0110000_?????: return AluRor;
      default: return AluNone;
    endcase
  endfunction

  logic [6:0] opcode, funct7;
  logic [2:0] funct3;
  amo_e amo;
  reg_t rd, rs1, rs2;

  assign {funct7, rs2, rs1, funct3, rd, opcode} = instr_i;
  assign amo = amo_e'(funct7[6:2]);

  kind_e kind;
  alu_op_e alu_op;
  logic writes_rd, reads_rs1, reads_rs2;

  always_comb begin
    kind = KindIllegal;
    alu_op = AluAdd;
    {writes_rd, reads_rs1, reads_rs2} = 3'b110;
    imm_o = {{20{instr_i[31]}}, instr_i[31:20]};

    case (opcode)
      OpcodeOpImm, OpcodeOpImm32: begin
        alu_op = opcode == OpcodeOpImm ? op_imm({funct7, rs2}, funct3) : op_imm_32({funct7, rs2}, funct3);
        if (alu_op != AluNone) kind = KindAlu;
      end
      OpcodeOp, OpcodeOp32: begin
        reads_rs2 = 1'b1;
        alu_op = opcode == OpcodeOp ? op(funct7, funct3) : op_32(funct7, rs2, funct3);
        if (alu_op != AluNone) kind = KindAlu;
        else if (funct7 == 7'h01 && funct3[2]) kind = KindDivide;
        else if (funct7 == 7'h01 && (opcode == OpcodeOp || funct3 == 0)) kind = KindMultiply;
      end
      OpcodeLoad: if (funct3 != 7) kind = KindLoad;
      OpcodeStore: begin
        if (!funct3[2]) kind = KindStore;
        {writes_rd, reads_rs2} = 2'b01;
        imm_o[4:0] = instr_i[11:7];
      end
      OpcodeBranch: begin
        if (funct3[2:1] != 2'b01) kind = KindBranch;
        {writes_rd, reads_rs2} = 2'b01;
        imm_o[11:0] = {instr_i[7], instr_i[30:25], instr_i[11:8], 1'b0};
      end
      OpcodeLui, OpcodeAuipc: begin
        kind = KindAlu;
        reads_rs1 = 1'b0;
        imm_o = {instr_i[31:12], 12'b0};
      end
      OpcodeJal: begin
        kind = KindJal;
        reads_rs1 = 1'b0;
        imm_o[19:0] = {instr_i[19:12], instr_i[20], instr_i[30:21], 1'b0};
      end
      OpcodeJalr: if (funct3 == 0) kind = KindJalr;
      OpcodeAmo: begin
        // funct5 is a multiple of four, or at most three.
        if (funct3[2:1] == 2'b01 && (amo[1:0] == '0 || amo[4:2] == '0) &&
            (amo != AmoLr || rs2 == RegZero)) begin
          kind = KindAtomic;
        end
        reads_rs2 = 1'b1;
        imm_o = '0;
      end
      OpcodeCustom0: begin
        if ({funct7, rs2} == '0 && funct3 <= 2) kind = funct3 == 0 ? KindReciprocal : KindLogPower;
      end
      OpcodeMiscMem: begin
        // Accesses are in order and code cannot be written, so neither fence has anything to wait for.
        if (funct3 <= 1) kind = KindAlu;
        {writes_rd, reads_rs1} = 2'b00;
      end
      OpcodeSystem: kind = instr_i == Ecall ? KindEcall : instr_i == Ebreak ? KindEbreak : KindIllegal;
      default: ;
    endcase

    if (kind == KindIllegal) {writes_rd, reads_rs1, reads_rs2} = 3'b000;
  end

  assign control_o = '{
          kind: kind,
          alu_op: alu_op,
          amo: amo,
          funct3: funct3,
          word: opcode == OpcodeOp32 || opcode == OpcodeOpImm32,
          a_is_pc: opcode == OpcodeAuipc || opcode == OpcodeJal || opcode == OpcodeBranch,
          b_is_imm: opcode != OpcodeOp && opcode != OpcodeOp32,
          rd: kind == KindEcall ? RegA0 : writes_rd ? rd : RegZero,
          rs1: reads_rs1 ? rs1 : RegZero,
          rs2: reads_rs2 ? rs2 : RegZero
      };

endmodule
