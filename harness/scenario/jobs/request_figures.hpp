// The figures of an inference job's requests.
#pragma once

#include "workload/inference/serving_outcome.hpp"
#include "workload/inference/serving_plan.hpp"

namespace pcclab {

class RequestFigures {
public:
    /// The scenario's `duration` ends a run that has not finished by then.
    RequestFigures(const ServingPlan& plan, const JobOutcome& outcome, Time duration);

    void add_to(Json& summary) const;
    std::vector<std::pair<std::string, std::string>> findings() const;

private:
    /// So many requests arrived each second and so many began, and so many still waited when the last
    /// arrived.
    struct Overload {
        double offered;
        double served;
        std::size_t backlog;
    };

    std::optional<Overload> find_overload() const;
    void add_latencies(Json& summary) const;
    void add_split(Json& summary) const;
    bool is_within_limits(const RequestRecord& request) const;

    const ServingPlan& plan_;
    const ServingOutcome& outcome_;
    /// The job finished, or was cut off, at this time.
    Time end_;
    std::size_t unfinished_;
    std::optional<Overload> overload_;
};

}  // namespace pcclab
