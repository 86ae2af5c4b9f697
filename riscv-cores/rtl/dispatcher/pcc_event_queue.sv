// The waiting events. Each stays in one slot of a RAM. A row of small tags, oldest first, is searched all at
// once for the event to merge into or to run next, and closes up behind one that leaves.
//
// In a cycle there is an offer or a release, of `flow_i`, and never both.
`include "pcc_assert.svh"

module pcc_event_queue
  import pcc_event_pkg::*;
#(
    parameter  int unsigned Depth = 1024,
    localparam int unsigned Bits  = $clog2(Depth)
) (
    input logic clk_i,
    input logic rst_ni,

    input flow_t flow_i,

    input  event_t event_i,
    output logic   can_merge_o,  // an event of its flow and type waits
    input  logic   merge_i,
    input  logic   push_i,
    input  logic   push_blocked_i,  // its flow is running

    // The flow's handler has ended, which frees a core: the oldest event whose flow is not running leaves.
    input  logic   release_i,
    output logic   pop_o,
    output flow_t  pop_flow_o,
    output event_t pop_event_o,

    output logic [Bits:0] count_o
);

  typedef logic [Bits-1:0] index_t;

  // The tags beyond `count_o` hold the slots that are free.
  typedef struct packed {
    logic        blocked;
    flow_t       flow;
    event_type_e event_type;
    index_t      slot;
  } tag_t;

  tag_t tags_q[Depth], tags_d[Depth];
  event_t events_q[Depth];

  logic found;
  index_t position, tail;
  tag_t tag;
  event_t stored, merged;

  // A release lets the flow's events go. An offer looks for an event of its flow and type.
  function automatic logic is_wanted(logic blocked, flow_t flow, event_type_e event_type);
    return release_i ? !blocked || flow == flow_i : flow == flow_i && event_type == event_i.event_type;
  endfunction

  always_comb begin
    found    = 1'b0;
    position = '0;
    for (int i = Depth - 1; i >= 0; i--) begin
      if (i < count_o && is_wanted(tags_q[i].blocked, tags_q[i].flow, tags_q[i].event_type)) begin
        found    = 1'b1;
        position = index_t'(i);
      end
    end
  end

  assign tag         = tags_q[position];
  assign stored      = events_q[tag.slot];
  assign tail        = count_o[Bits-1:0];
  assign can_merge_o = found && can_merge(event_i.event_type);
  assign pop_o       = found && release_i;
  assign pop_flow_o  = tag.flow;
  assign pop_event_o = stored;

  always_comb begin
    merged            = stored;
    merged.timestamp  = event_i.timestamp;
    merged.psn        = event_i.psn;
    merged.qp_number  = event_i.qp_number;
    merged.flags      = stored.flags | event_i.flags;
    merged.count      = add_up_to_ceiling(stored.count, event_i.count);
    merged.byte_count = add_up_to_ceiling(stored.byte_count, event_i.byte_count);
  end

  always_comb begin
    tags_d = tags_q;
    if (!rst_ni) begin
      for (int i = 0; i < Depth; i++) tags_d[i].slot = index_t'(i);
    end else if (push_i) begin
      tags_d[tail].blocked    = push_blocked_i;
      tags_d[tail].flow       = flow_i;
      tags_d[tail].event_type = event_i.event_type;
    end else if (pop_o) begin
      for (int i = 0; i < Depth; i++) begin
        if (i >= position) tags_d[i] = i == Depth - 1 ? tag : tags_q[index_t'(i+1)];
        if (tags_d[i].flow == flow_i) tags_d[i].blocked = 1'b0;
        if (tags_d[i].flow == pop_flow_o) tags_d[i].blocked = 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    tags_q <= tags_d;
    if (!rst_ni) count_o <= '0;
    else if (push_i) count_o <= count_o + 1;
    else if (pop_o) count_o <= count_o - 1;

    if (push_i || merge_i) events_q[push_i ? tags_q[tail].slot : tag.slot] <= push_i ? event_i : merged;
  end

  `PCC_ASSERT(OneThingACycle, $onehot0({merge_i, push_i, release_i}))
  `PCC_ASSERT(NeverOverflows, push_i |-> 32'(count_o) < Depth)
  `PCC_ASSERT(MergesRatherThanQueues, push_i |-> !can_merge_o)
  `PCC_ASSERT(TagMatchesItsSlot, found |-> stored.event_type == tag.event_type)

endmodule
