// Reaches memory and the host, and decides whether the call goes on. It is the only stage that changes
// anything outside the pipeline, and the only one that takes a fault, so faults are precise.
//
// An atomic reads in its first cycle and writes in its second. An ecall sends its registers in four cycles,
// and forwards the answer in a fifth.
`include "pcc_assert.svh"

module pcc_memory_stage
  import pcc_core_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input logic        start_i,
    input logic [31:0] budget_i,

    input  mem_t mem_i,
    input  logic target_missing_i,  // a jump is here just as its target is fetched
    output logic hold_o,
    output logic exits_o,

    output logic       data_request_o,
    output logic       data_write_o,
    output logic [1:0] data_size_o,
    output xlen_t      data_address_o,
    output xlen_t      data_wdata_o,
    input  xlen_t      data_rdata_i,
    input  logic       data_error_i,

    output logic       host_request_o,
    output logic [1:0] host_pair_o,
    input  xlen_t      host_number_i,  // a7, with the last pair
    input  logic       host_error_i,

    output logic        commit_o,
    output xlen_t       commit_pc_o,
    output logic        commit_load_o,
    output logic        commit_store_o,
    output logic        commit_zero_divisor_o,
    output logic [31:0] instructions_o,
    output logic [31:0] cycles_o,

    output logic  done_o,
    output exit_e exit_o,
    output xlen_t exit_pc_o,
    output xlen_t exit_value_o,

    output write_t wb_o
);

  function automatic xlen_t extend(logic [2:0] funct3, xlen_t data);
    case (funct3)
      3'd0:    return {{56{data[7]}}, data[7:0]};
      3'd1:    return {{48{data[15]}}, data[15:0]};
      3'd2:    return sign_extend_word(data[31:0]);
      default: return data;
    endcase
  endfunction

  // Words come sign-extended, which keeps both their signed and their unsigned order.
  function automatic xlen_t combine(amo_e amo, xlen_t old, xlen_t operand);
    case (amo)
      AmoAdd:           return old + operand;
      AmoXor:           return old ^ operand;
      AmoOr:            return old | operand;
      AmoAnd:           return old & operand;
      AmoMin, AmoMax:   return ($signed(old) < $signed(operand)) == (amo == AmoMin) ? old : operand;
      AmoMinu, AmoMaxu: return (old < operand) == (amo == AmoMinu) ? old : operand;
      default:          return operand;
    endcase
  endfunction

  kind_e kind;
  logic [2:0] step_q;
  logic [31:0] budget_q;
  logic reserved_q, jumped_q;
  xlen_t old_q, reservation_q, last_pc_q;

  logic atomic, misaligned, has_reservation, atomic_writes;

  assign kind            = mem_i.kind;
  assign atomic          = mem_i.valid && kind == KindAtomic;
  assign misaligned      = mem_i.address[1:0] != '0 || (mem_i.funct3[0] && mem_i.address[2]);
  assign has_reservation = reserved_q && reservation_q == mem_i.address;
  assign atomic_writes   = step_q == 1 && mem_i.amo != AmoLr && (mem_i.amo != AmoSc || has_reservation);

  assign data_write_o = atomic ? atomic_writes : mem_i.valid && kind == KindStore;
  assign data_request_o = data_write_o ||
                          (atomic ? step_q == 0 && !misaligned : mem_i.valid && kind == KindLoad);
  assign data_size_o = mem_i.funct3[1:0];
  assign data_address_o = mem_i.address;

  always_comb begin
    data_wdata_o = mem_i.value;
    if (atomic) data_wdata_o = combine(mem_i.amo, old_q, extend(mem_i.funct3, mem_i.value));
  end

  assign host_request_o = mem_i.valid && kind == KindEcall && !step_q[2];
  assign host_pair_o = step_q[1:0];

  assign hold_o = host_request_o || (atomic && step_q == 0);
  assign commit_o = mem_i.valid && step_q == 0 && kind != KindNoCode && kind != KindReturn;
  assign commit_pc_o = mem_i.pc;
  assign commit_load_o = commit_o && kind == KindLoad;
  assign commit_store_o = commit_o && kind inside {KindStore, KindAtomic};
  assign commit_zero_divisor_o = commit_o && mem_i.zero_divisor;
  assign cycles_o = mem_i.cycles;

  exit_e cause;

  always_comb begin
    exits_o = mem_i.valid;
    cause   = ExitReturn;
    case (kind)
      KindReturn:  ;
      KindIllegal: cause = ExitIllegalInstruction;
      KindEbreak:  cause = ExitBreakpoint;
      KindNoCode:  cause = ExitBadJump;
      KindLoad, KindStore, KindAtomic: begin
        if (atomic && misaligned) begin
          cause = ExitMisalignedAtomic;
        end else begin
          exits_o = data_request_o && data_error_i;
          cause   = kind == KindLoad || (atomic && mem_i.amo == AmoLr) ? ExitBadLoad : ExitBadStore;
        end
      end
      KindEcall: begin
        exits_o = host_request_o && &host_pair_o && host_error_i;
        cause   = ExitBadHostCall;
      end
      default: begin
        cause = kind == KindJalr && target_missing_i ? ExitBadJump : ExitBudgetSpent;
        if (!mem_i.jumps || mem_i.returns) exits_o = 1'b0;
        if (cause == ExitBudgetSpent && instructions_o < budget_q) exits_o = 1'b0;
      end
    endcase
  end

  logic retires;

  assign retires = rst_ni && mem_i.valid && !hold_o && !exits_o;

  always_ff @(posedge clk_i) begin
    step_q  <= rst_ni && hold_o && !exits_o ? step_q + 1 : '0;
    done_o  <= rst_ni && exits_o;
    wb_o.rd <= retires ? mem_i.rd : RegZero;

    if (atomic && step_q == 0) old_q <= extend(mem_i.funct3, data_rdata_i);

    if (start_i) begin
      budget_q       <= budget_i;
      instructions_o <= '0;
      reserved_q     <= 1'b0;
      jumped_q       <= 1'b0;
    end else if (retires) begin
      instructions_o <= instructions_o + 1;
      jumped_q       <= mem_i.jumps;
      last_pc_q      <= mem_i.pc;
      if (kind == KindLoad) wb_o.value <= extend(mem_i.funct3, data_rdata_i);
      else if (atomic) wb_o.value <= mem_i.amo == AmoSc ? {63'b0, !has_reservation} : old_q;
      else wb_o.value <= mem_i.value;
      if (atomic && mem_i.amo inside {AmoLr, AmoSc}) begin
        reserved_q    <= mem_i.amo == AmoLr;
        reservation_q <= mem_i.address;
      end
    end

    if (exits_o) begin
      exit_o    <= cause;
      // Where there is no code, the pc of the jump that led there is the more useful one.
      exit_pc_o <= kind == KindNoCode && jumped_q ? last_pc_q : mem_i.pc;
      case (cause)
        ExitReturn:                                              exit_value_o <= mem_i.value;
        ExitBadHostCall:                                         exit_value_o <= host_number_i;
        ExitIllegalInstruction, ExitBreakpoint, ExitBudgetSpent: exit_value_o <= '0;
        default: exit_value_o <= kind == KindNoCode ? mem_i.pc : mem_i.address;
      endcase
    end
  end

  `PCC_ASSERT(StepsBelongToAnInstruction, step_q != 0 |-> mem_i.valid && kind inside {KindAtomic, KindEcall})
  `PCC_ASSERT(AtomicsAreAligned, atomic && data_request_o |-> !misaligned)
  `PCC_ASSERT(FaultWritesNoRegister, done_o |-> wb_o.rd == RegZero)
  `PCC_ASSERT(QuietOnceDone, done_o |-> !data_request_o && !host_request_o && !commit_o)

endmodule
