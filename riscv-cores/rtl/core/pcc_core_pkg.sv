// What the core's stages pass to each other.
package pcc_core_pkg;

  typedef logic [63:0] xlen_t;
  typedef logic [4:0] reg_t;

  localparam reg_t RegZero = 5'd0, RegRa = 5'd1, RegSp = 5'd2, RegA0 = 5'd10;
  localparam int unsigned Arguments = 6;

  typedef enum logic [6:0] {
    OpcodeLoad    = 7'h03,
    OpcodeCustom0 = 7'h0b,
    OpcodeMiscMem = 7'h0f,
    OpcodeOpImm   = 7'h13,
    OpcodeAuipc   = 7'h17,
    OpcodeOpImm32 = 7'h1b,
    OpcodeStore   = 7'h23,
    OpcodeAmo     = 7'h2f,
    OpcodeOp      = 7'h33,
    OpcodeLui     = 7'h37,
    OpcodeOp32    = 7'h3b,
    OpcodeBranch  = 7'h63,
    OpcodeJalr    = 7'h67,
    OpcodeJal     = 7'h6f,
    OpcodeSystem  = 7'h73
  } opcode_e;

  localparam logic [31:0] Ecall = 32'h0000_0073, Ebreak = 32'h0010_0073;

  // Why a call ended.
  typedef enum logic [3:0] {
    ExitReturn,
    ExitIllegalInstruction,
    ExitBreakpoint,
    ExitBadLoad,
    ExitBadStore,
    ExitBadJump,
    ExitMisalignedAtomic,
    ExitBadHostCall,
    ExitBudgetSpent
  } exit_e;

  typedef enum logic [3:0] {
    KindIllegal,
    KindAlu,
    KindBranch,
    KindJal,
    KindJalr,
    KindLoad,
    KindStore,
    KindAtomic,
    KindMultiply,
    KindDivide,
    KindReciprocal,
    KindLogPower,
    KindEcall,
    KindEbreak,
    // No instructions: a fetch that found no code, and one at the return address. They go down the pipeline
    // like the others, so that a call ends only when all before its end is done.
    KindNoCode,
    KindReturn
  } kind_e;

  typedef enum logic [4:0] {
    AluNone,
    AluAdd, AluSub, AluSlt, AluSltu, AluXor, AluOr, AluAnd, AluSll, AluSrl, AluSra,
    // Zbb
    AluAndn, AluOrn, AluXnor, AluClz, AluCtz, AluCpop, AluMax, AluMaxu, AluMin, AluMinu,
    AluSextB, AluSextH, AluZextH, AluRol, AluRor, AluOrcB, AluRev8,
    // Zbs
    AluBclr, AluBext, AluBinv, AluBset
  } alu_op_e;

  // The values are the ISA manual's funct5.
  typedef enum logic [4:0] {
    AmoAdd  = 5'h00,
    AmoSwap = 5'h01,
    AmoLr   = 5'h02,
    AmoSc   = 5'h03,
    AmoXor  = 5'h04,
    AmoOr   = 5'h08,
    AmoAnd  = 5'h0c,
    AmoMin  = 5'h10,
    AmoMax  = 5'h14,
    AmoMinu = 5'h18,
    AmoMaxu = 5'h1c
  } amo_e;

  // A register that the instruction does not use is x0, so that it is never waited for or forwarded.
  typedef struct packed {
    kind_e      kind;
    alu_op_e    alu_op;
    amo_e       amo;
    logic [2:0] funct3;
    logic       word;      // a W instruction
    logic       a_is_pc;
    logic       b_is_imm;
    reg_t       rd;
    reg_t       rs1;
    reg_t       rs2;
  } control_t;

  // The pipeline registers, each named for the stage that reads it.

  typedef struct packed {
    logic        valid;
    logic        returned;
    logic [1:0]  missing;  // for each half of `instr`
    logic [31:0] instr;
    xlen_t       pc;
  } id_t;

  typedef struct packed {
    logic        valid;
    logic        compressed;
    control_t    control;
    logic [31:0] cycles;  // what the call has taken before this instruction
    logic [31:0] imm;
    xlen_t       rs1_value;
    xlen_t       rs2_value;
    xlen_t       pc;
  } ex_t;

  typedef struct packed {
    logic        valid;
    logic        jumps;
    logic        returns;
    logic        zero_divisor;
    kind_e       kind;
    amo_e        amo;
    logic [2:0]  funct3;
    reg_t        rd;
    logic [31:0] cycles;
    xlen_t       value;    // for rd, or for memory
    xlen_t       address;  // of the access, or of the jump's target
    xlen_t       pc;
  } mem_t;

  // A register write. For none, `rd` is x0.
  typedef struct packed {
    reg_t  rd;
    xlen_t value;
  } write_t;

  function automatic xlen_t sign_extend_word(logic [31:0] value);
    return {{32{value[31]}}, value};
  endfunction

  // Whether the result is known only at the end of the memory stage.
  function automatic logic comes_from_memory(kind_e kind);
    return kind == KindLoad || kind == KindAtomic;
  endfunction

endpackage
