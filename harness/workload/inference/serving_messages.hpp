// What the agents of an inference job tell each other. No agent reads another's state.
//
//   router          -- Assignment -->  decode leader, which sets memory aside
//   decode leader   -- Assignment -->  prefill leader
//   a leader        -- StepPlan ---->  its workers, which answer with StageReport and KvSent
//   prefill leader  -- RequestProgress ---->  router, at the first token
//   prefill leader  -- Handover ---->  decode leader, once the cache's writes are acknowledged
//   decode leader   -- RequestProgress ---->  router, at the last token
//
// A request that has no cache to move goes from the router to one leader, and back.
#pragma once

#include <variant>

#include "state/state.hpp"
#include "workload/inference/serving_plan.hpp"

namespace pcclab {

/// The TP group of a decode replica that has set memory aside for a request, and has this much of its prompt.
struct KvTarget {
    std::uint32_t replica;
    std::uint32_t group;
    std::int64_t cached;
};

struct Assignment {
    Request request;
    RequestRecord record;
    std::optional<KvTarget> target;
};

struct RequestProgress {
    RequestRecord record;
};

struct Handover {
    RequestRecord record;
};

/// The tokens of one request's cache that a step makes ready to send.
struct KvPart {
    std::uint32_t request;
    std::uint32_t group;
    KvTarget target;
    std::int64_t from;
    std::int64_t until;
    std::int64_t prompt;
    bool goes_by_layer;
};

struct StepPlan {
    std::vector<GroupLoad> loads;
    StepTimes times;
    std::vector<KvPart> parts;
};

/// The first worker of each stage reports on each step.
struct StageReport {
    /// The worker waited this long for so many runs of a collective.
    struct Wait {
        std::uint32_t collective;
        std::uint32_t runs = 0;
        Time time{};
    };

    std::uint32_t stage = 0;
    /// The stage was free for the step at the first of these times, and had its input at the second.
    Time ready{};
    Time began{};
    Time ended{};
    Time compute{};
    std::vector<Wait> waits;
};

/// A worker's writes of a request's cache have all been acknowledged.
struct KvSent {
    std::uint32_t request;
    Bytes bytes;
    /// The last of them had this much on the busiest connection.
    Bytes last_write;
};

using ServingMessage = std::variant<Assignment, RequestProgress, Handover, StepPlan, StageReport, KvSent>;

/// Sends the messages of one agent.
class Messenger {
public:
    Messenger(const ServingPlan& plan, HostId host, Transport& transport)
        : plan_(plan), host_(host), transport_(transport) {}

    const ServingPlan& plan() const { return plan_; }
    Transport& transport() const { return transport_; }
    Time now() const { return transport_.now(); }
    void send(HostId to, ServingMessage message) const {
        transport_.send_control(
            {plan_.header().index, host_, to, now() + plan_.config().message_delay, packed(message)});
    }

private:
    const ServingPlan& plan_;
    HostId host_;
    Transport& transport_;
};

}  // namespace pcclab
