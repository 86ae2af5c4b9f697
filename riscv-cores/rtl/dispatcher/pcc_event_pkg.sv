// What the NIC tells firmware.
package pcc_event_pkg;

  // The types have DOCA's numbers.
  typedef enum logic [7:0] {
    EventCnp  = 8'd2,
    EventTx   = 8'd3,
    EventAck  = 8'd4,
    EventNack = 8'd5,
    EventRtt  = 8'd6
  } event_type_e;

  localparam logic [7:0] FlagOverloaded = 8'h02;

  typedef logic [23:0] flow_t;

  // The fields of Event in runtime/event.hpp, from last to first.
  typedef struct packed {
    logic [31:0] reply_timestamp;
    logic [31:0] responder_timestamp;
    logic [31:0] byte_count;
    logic [31:0] count;
    logic [31:0] first_psn;
    logic [31:0] psn;
    logic [31:0] first_timestamp;
    logic [31:0] timestamp;
    logic [31:0] qp_number;
    logic [31:0] flow_tag;
    logic [7:0]  flags;
    logic [7:0]  port;
    logic [7:0]  subtype;
    event_type_e event_type;
  } event_t;

  // Each RTT event is a measurement of its own.
  function automatic logic can_merge(event_type_e event_type);
    return event_type != EventRtt;
  endfunction

  function automatic logic [31:0] add_up_to_ceiling(logic [31:0] a, logic [31:0] b);
    localparam logic [32:0] Ceiling = 33'd1 << 30;
    logic [32:0] sum = 33'(a) + 33'(b);
    return 32'(sum < Ceiling ? sum : Ceiling);
  endfunction

endpackage
