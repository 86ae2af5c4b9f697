// Gives events to cores, so that a flow is on at most one core at a time and its events run in order.
//
// It does one thing a cycle: it takes back the lowest core that has finished, or else it takes an event.
// Either may start a handler on the lowest idle core, in the same cycle. One start is always enough, since
// between cycles no event that could run waits while a core is idle.
`include "pcc_assert.svh"

module pcc_dispatcher
  import pcc_event_pkg::*;
#(
    parameter  int unsigned Cores     = 16,
    parameter  int unsigned Depth     = 1024,
    localparam int unsigned CoreBits  = $clog2(Cores),
    localparam int unsigned DepthBits = $clog2(Depth)
) (
    input logic clk_i,
    input logic rst_ni,  // synchronous; forgets the events that wait or run

    // How many of the cores and of the queue's places to use. They change only in reset.
    input logic [CoreBits:0]  cores_i,
    input logic [DepthBits:0] capacity_i,

    input  logic   offer_i,
    input  flow_t  offer_flow_i,
    input  event_t offer_event_i,
    output logic   offer_ready_o,
    output logic   merged_o,
    output logic   dropped_o,

    // A core keeps its bit high until it is released.
    input  logic [Cores-1:0]    finished_i,
    output logic                release_o,
    output logic [CoreBits-1:0] release_core_o,
    output flow_t               release_flow_o,

    output logic                start_o,
    output logic [CoreBits-1:0] start_core_o,
    output flow_t               start_flow_o,
    output event_t              start_event_o
);

  typedef logic [Cores-1:0] cores_t;

  function automatic logic [CoreBits-1:0] lowest(cores_t cores);
    logic [CoreBits-1:0] index = '0;
    for (int i = Cores - 1; i >= 0; i--) if (cores[i]) index = CoreBits'(i);
    return index;
  endfunction

  cores_t busy_q, still_busy, idle;
  flow_t flows_q[Cores];

  function automatic logic is_running(flow_t flow);
    logic running = 1'b0;
    for (int i = 0; i < Cores; i++) running |= still_busy[i] && flows_q[i] == flow;
    return running;
  endfunction

  assign release_o      = |finished_i;
  assign release_core_o = lowest(finished_i);
  assign release_flow_o = flows_q[release_core_o];
  assign still_busy     = busy_q & ~(cores_t'(release_o) << release_core_o);
  assign idle           = ~still_busy & ~(~cores_t'(0) << cores_i);

  logic offered, can_merge_offer, admitted, offer_running, bypass, pop;
  flow_t pop_flow;
  event_t pop_event;
  logic [DepthBits:0] count;

  assign offer_ready_o = !release_o;
  assign offered       = offer_i && offer_ready_o;
  assign merged_o      = offered && can_merge_offer;
  assign dropped_o     = offered && !can_merge_offer && count == capacity_i;
  assign admitted      = offered && !merged_o && !dropped_o;
  always_comb offer_running = is_running(offer_flow_i);
  assign bypass = admitted && !offer_running && |idle;

  pcc_event_queue #(
      .Depth(Depth)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .flow_i        (release_o ? release_flow_o : offer_flow_i),
      .event_i       (offer_event_i),
      .can_merge_o   (can_merge_offer),
      .merge_i       (merged_o),
      .push_i        (admitted && !bypass),
      .push_blocked_i(offer_running),
      .release_i     (release_o),
      .pop_o         (pop),
      .pop_flow_o    (pop_flow),
      .pop_event_o   (pop_event),
      .count_o       (count)
  );

  assign start_o      = bypass || pop;
  assign start_core_o = lowest(idle);
  assign start_flow_o = pop ? pop_flow : offer_flow_i;

  // Firmware is told of overload when the queue is half full, counting the event itself.
  always_comb begin
    start_event_o = pop ? pop_event : offer_event_i;
    if (2 * (32'(count) + 32'(bypass)) >= 32'(capacity_i)) start_event_o.flags |= FlagOverloaded;
  end

  always_ff @(posedge clk_i) begin
    busy_q <= rst_ni ? still_busy | cores_t'(start_o) << start_core_o : '0;
    if (start_o) flows_q[start_core_o] <= start_flow_o;
  end

  `PCC_ASSERT(OnlyBusyCoresFinish, (finished_i & ~busy_q) == '0)
  `PCC_ASSERT(StartsOnAnIdleCore, start_o |-> idle[start_core_o])
  `PCC_ASSERT(FlowRunsOnOneCore, start_o |-> !is_running(start_flow_o))
  `PCC_ASSERT(QueueKeepsToItsCapacity, count <= capacity_i)

endmodule
