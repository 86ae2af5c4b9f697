// What every kind of job gives to the back ends and to the result. scenario/jobs/job_kinds.hpp lists the
// kinds.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "workload/flow.hpp"
#include "workload/job_outcome.hpp"

namespace pcclab {

class CollectiveSet;
class Program;
class State;
using Json = nlohmann::ordered_json;

/// A job's part on one host. It advances on its own clock and on the messages that reach it.
class Agent {
public:
    Agent() = default;
    Agent(Agent&&) = delete;
    virtual ~Agent() = default;

    /// Returns this host's part of the job's outcome so far.
    virtual JobOutcome outcome() const = 0;
    /// Lists all that the run has changed in the agent, for a checkpoint.
    virtual void list_state(State& state) = 0;
};

/// Makes a host's agent, or returns null if the job has no part there. The agent asks to be woken at the
/// job's start, and notifies `finished` once.
using AgentFactory =
    std::function<std::unique_ptr<Agent>(HostId host, Transport& transport, Callback finished)>;
using DemandSink = std::function<void(const Connection&, Bytes)>;

/// What a job has whatever its kind.
struct JobHeader {
    std::uint32_t index = 0;
    std::string name;
    std::string kind;
    Time start{};
    fabric::Priority priority = fabric::default_priority;
};

/// One process of timeline.json, such as a rank, with a thread for each of its streams.
struct TimelineProcess {
    struct Event {
        std::uint32_t thread;
        Time start;
        Time end;
        /// The label and the category are written as they are, so they must need no escaping in JSON.
        std::string label;
        std::string_view category;
        /// The members of a JSON object, without its braces.
        std::string arguments;
    };

    std::string name;
    std::vector<std::string> threads;
    std::vector<Event> events;
};
using TimelineSink = std::function<void(const TimelineProcess&)>;

/// The description of a job, which no run changes. A kind of job must override `begin`, and may override the
/// rest.
class Job {
public:
    explicit Job(JobHeader header) : header_(std::move(header)) {}
    virtual ~Job() = default;

    const JobHeader& header() const { return header_; }

    /// Begins one run of the job. The agents that the factory makes belong to that run.
    virtual AgentFactory begin() const = 0;

    /// Lists all that the job will send, without running it; a connection may come more than once. Returns
    /// false if only a run can tell. Such a job has no bound, and what it lists is an estimate.
    virtual bool demand(const DemandSink& /*sink*/) const { return false; }
    /// The job's one-sided flows. The id of a one-sided connection is its flow's index here.
    virtual std::span<const Flow> flows() const { return {}; }
    /// The collectives that the job's agents may run, or null if there are none.
    virtual const CollectiveSet* collective_set() const { return nullptr; }
    /// The program that the job's agents run, or null if they are not the ranks of one.
    virtual const Program* rank_program() const { return nullptr; }

    /// Adds the kind's keys to the job's entry in the summary. It must add the same keys for an empty
    /// outcome, because a scenario's expectations are checked against those before the run.
    virtual void add_figures(Json& /*summary*/, const JobOutcome& /*outcome*/) const {}
    /// Returns what a reader of those figures must know, as the kinds and texts of findings.
    virtual std::vector<std::pair<std::string, std::string>> findings(const JobOutcome& /*outcome*/) const {
        return {};
    }
    /// Returns the texts of the job's own files in the result, by name. If an earlier job has taken a name,
    /// this job's index is added to it, as in EndToEnd-2.csv.
    virtual std::map<std::string, std::string> files(const JobOutcome& /*outcome*/) const { return {}; }
    /// Lists the job's processes in timeline.json.
    virtual void timeline(const JobOutcome& /*outcome*/, const TimelineSink& /*sink*/) const {}
    /// Appends the job's chart to one of the lists in the report's series. Its times count from `origin`.
    virtual void add_chart(Json& /*series*/, const JobOutcome& /*outcome*/, Time /*origin*/) const {}

private:
    JobHeader header_;
};

}  // namespace pcclab
