// Two read ports and one write port. A read sees the write of its own cycle.
//
// A call starts with its arguments, ra and sp set and all else zero. That takes no time and no more ports: a
// bit for each register says whether the call has written it, and until then a read gives the starting value.
module pcc_register_file
  import pcc_core_pkg::*;
#(
    parameter xlen_t ReturnAddress = '0,
    parameter xlen_t StackTop      = '0
) (
    input logic clk_i,

    input logic  start_i,
    input xlen_t arguments_i[Arguments],

    input  reg_t  read_a_i,
    input  reg_t  read_b_i,
    output xlen_t value_a_o,
    output xlen_t value_b_o,

    input write_t write_i
);

  xlen_t x_q[32];
  xlen_t arguments_q[Arguments];
  logic [31:0] written_q;

  function automatic xlen_t read(reg_t index);
    reg_t argument = index - RegA0;
    if (index == RegZero) return '0;
    if (index == write_i.rd) return write_i.value;
    if (written_q[index]) return x_q[index];
    if (argument < reg_t'(Arguments)) return arguments_q[argument[2:0]];
    return index == RegRa ? ReturnAddress : index == RegSp ? StackTop : '0;
  endfunction

  always_comb begin
    value_a_o = read(read_a_i);
    value_b_o = read(read_b_i);
  end

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      arguments_q <= arguments_i;
      written_q   <= '0;
    end else if (write_i.rd != RegZero) begin
      x_q[write_i.rd]       <= write_i.value;
      written_q[write_i.rd] <= 1'b1;
    end
  end

endmodule
