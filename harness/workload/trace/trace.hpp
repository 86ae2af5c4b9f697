// What a log or a profile says that each rank did.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "units/units.hpp"
#include "workload/collective/operation.hpp"

namespace pcclab {

/// This limits one script, and also a whole trace.
inline constexpr std::size_t max_trace_events = 10'000'000;

struct TraceEvent {
    enum class Kind : std::uint8_t { compute, cpu, collective, send, receive };

    Kind kind = Kind::compute;
    Operation operation = Operation::allreduce;
    /// The slot says which of the rank's groups the event uses.
    std::uint32_t slot = 0;
    /// The root, or the other end of a send or receive, as a rank of the group.
    std::uint32_t peer = 0;
    /// A receive takes the earliest send with its tag.
    std::uint32_t tag = 0;
    /// The line in the script's file, or 0 if that has no lines.
    std::uint32_t line = 0;
    /// The size is as nccl-tests means it. For compute, it is the traffic to memory that roofline.hpp times.
    Bytes size;
    Time duration{};
    /// Earlier events of the script that must have ended. Events on one group, and those on one processor,
    /// also keep their order.
    std::vector<std::uint32_t> after;
    /// What an uneven AlltoAll sends to each rank of the group.
    std::vector<Bytes> splits;
    /// The arithmetic of compute whose duration depends on the GPU.
    double flops = 0;
};

/// The events of one rank, or of several that do the same.
struct TraceScript {
    /// Returns the event's index. Throws InputError past the limit.
    std::uint32_t add(TraceEvent event);
    /// Adds an event to a sequential script. It starts once the events that were waited for have ended.
    std::uint32_t issue(TraceEvent event);
    void wait_for(std::uint32_t event) { awaited.push_back(event); }
    /// Issues an event, and waits for it if it is a collective or a receive.
    void run(TraceEvent event);

    std::string file;
    /// One thread issues the events in order, so each also waits for what those before it waited for.
    bool sequential = true;
    std::vector<TraceEvent> events;
    std::vector<std::uint32_t> awaited;
};

struct Trace {
    struct Group {
        std::string name;
        std::vector<std::uint32_t> ranks;
        /// If the input does not give the kind of parallelism, it is guessed from the group's operations.
        std::optional<Parallelism> parallelism;
    };

    struct Rank {
        std::uint32_t script;
        /// The rank's group for each slot of its script.
        std::vector<std::uint32_t> groups;
    };

    std::vector<Group> groups;
    std::vector<TraceScript> scripts;
    std::vector<Rank> ranks;
    /// This is 0 if the input does not say.
    std::uint32_t gpus_per_server = 0;
    std::vector<std::string> remarks;
};

}  // namespace pcclab
