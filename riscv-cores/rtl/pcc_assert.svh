// A named invariant, checked at each clock outside reset. Synthesis leaves it out.
`ifndef PCC_ASSERT_SVH
`define PCC_ASSERT_SVH

`ifdef SYNTHESIS
`define PCC_ASSERT(name, holds)
`else
`define PCC_ASSERT(name, holds) name: assert property (@(posedge clk_i) disable iff (!rst_ni) holds);
`endif

`endif
