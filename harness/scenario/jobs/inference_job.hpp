// The inference job, and what it adds to a result.
#pragma once

#include "scenario/jobs/job_keys.hpp"
#include "workload/inference/serving_plan.hpp"

namespace pcclab {

class InferenceJob final : public Job {
public:
    /// The job's trace had so many failed requests, and so many that were spread over a tick of its clock.
    struct TraceCounts {
        std::uint64_t failed = 0;
        std::uint64_t spread = 0;
    };

    /// `collectives` is empty so far. The job has a host for each GPU of its pools.
    InferenceJob(const JobKeys& job, ServingConfig config, CollectiveSet collectives, TraceCounts counts)
        : Job(job.header),
          plan_(job.header, std::move(config), job.hosts, std::move(collectives), job.scenario.topology()),
          counts_(counts),
          duration_(job.scenario.duration) {}

    const ServingPlan& plan() const { return plan_; }
    /// Returns one word that says where the step times are from.
    std::string step_source() const;

    AgentFactory begin() const override;
    bool demand(const DemandSink& sink) const override;
    const CollectiveSet* collective_set() const override { return &plan_.collectives(); }

    void add_figures(Json& summary, const JobOutcome& outcome) const override;
    std::vector<std::pair<std::string, std::string>> findings(const JobOutcome& outcome) const override;
    std::map<std::string, std::string> files(const JobOutcome& outcome) const override;
    void timeline(const JobOutcome& outcome, const TimelineSink& sink) const override;
    void add_chart(Json& series, const JobOutcome& outcome, Time origin) const override;

private:
    ServingPlan plan_;
    TraceCounts counts_;
    Time duration_;
};

}  // namespace pcclab
