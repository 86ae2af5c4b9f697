#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "workload/collective.hpp"
#include "workload/flow.hpp"
#include "workload/latencies.hpp"

namespace pcclab {

enum class TrafficClass : std::uint8_t { tp, dp, ep, pp };
inline constexpr std::array<std::string_view, 4> traffic_class_names{"tp", "dp", "ep", "pp"};

/// What came of a job, summed over its agents.
struct JobOutcome {
    /// `never` if it did not finish.
    Time finish{};
    /// The longest that a rank was not computing, between its own first and last step.
    Time bubble{};
    std::array<Latencies, traffic_class_names.size()> latencies;
    /// Who was still waiting for what when the run ended.
    std::vector<std::string> waiting;
};

/// A job's part on one host. It advances on its own clock and on the messages that reach it.
class Agent {
public:
    virtual ~Agent() = default;
    virtual void report(JobOutcome& outcome) const = 0;
};

using DemandSink = std::function<void(const Connection&, Bytes)>;

struct JobHeader {
    std::uint32_t index = 0;
    std::string name;
    std::string kind;
    Time start{};
};

/// The description of a job, which no run changes.
class Job {
public:
    explicit Job(JobHeader header) : header_(std::move(header)) {}
    virtual ~Job() = default;

    const JobHeader& header() const { return header_; }

    /// Null if the host has no part. The agent asks to be woken at its start, and calls `finished` once.
    virtual std::unique_ptr<Agent> place(HostId host, Transport& transport, Callback finished) const = 0;
    /// All that the job will send, without running it. A connection may come more than once.
    virtual void demand(const DemandSink& sink) const = 0;
    /// A flow job's entries. Each has the connection whose id is its index.
    virtual std::span<const Flow> flows() const { return {}; }

    /// For a job that is one collective, repeated.
    struct Benchmark {
        Operation operation;
        Bytes size;
        std::uint32_t ranks;
        std::uint32_t iterations;
    };
    virtual std::optional<Benchmark> benchmark() const { return std::nullopt; }

private:
    JobHeader header_;
};

}  // namespace pcclab
