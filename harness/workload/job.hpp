#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "workload/flow.hpp"

namespace pcclab {

class ProgramLog;

/// What came of a job, summed over its agents.
struct JobOutcome {
    /// `never` if it did not finish.
    Time finish{};
    /// Who was still waiting for what when the run ended.
    std::vector<std::string> waiting;
    /// Null for a flow job.
    std::shared_ptr<const ProgramLog> log;
};

/// A job's part on one host. It advances on its own clock and on the messages that reach it.
class Agent {
public:
    virtual ~Agent() = default;
    virtual void report(JobOutcome& outcome) const = 0;
};

/// Null if the host has no part. The agent asks to be woken at its start, and calls `finished` once.
using Placer = std::function<std::unique_ptr<Agent>(HostId host, Transport& transport, Callback finished)>;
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

    /// For one run of the job.
    virtual Placer begin() const = 0;
    /// All that the job will send, without running it. A connection may come more than once.
    virtual void demand(const DemandSink& sink) const = 0;
    /// A flow job's entries. Each has the connection whose id is its index.
    virtual std::span<const Flow> flows() const { return {}; }

private:
    JobHeader header_;
};

}  // namespace pcclab
