#include "results/job_alignment.hpp"

#include <map>

#include "results/cells.hpp"

namespace pcclab {
namespace {

/// The stand-in keeps what decides which rows a table has for the job.
Json job_without_figures(const Json& job) {
    Json blank{{"name", cells::text_at(job, "name")}};
    if (job.contains("plan")) blank["plan"] = job["plan"];
    if (job.contains("split_s")) blank["split_s"] = Json::object();
    return blank;
}

}  // namespace

std::vector<StoredRun> with_jobs_aligned(std::span<const StoredRun> runs) {
    // A job is known by its name, and by how many of its run's earlier jobs have that name.
    std::map<std::pair<std::string, std::size_t>, std::size_t> places;
    std::vector<Json::array_t> jobs(runs.size());
    for (std::size_t run = 0; run < runs.size(); ++run) {
        std::map<std::string, std::size_t> seen;
        for (const Json& job : cells::list_at(runs[run].summary, "jobs")) {
            const std::string name = cells::text_at(job, "name");
            const auto [place, is_new] = places.try_emplace({name, seen[name]++}, places.size());
            for (Json::array_t& list : jobs) {
                if (is_new) list.push_back(job_without_figures(job));
            }
            jobs[run][place->second] = job;
        }
    }
    std::vector<StoredRun> aligned;
    for (std::size_t run = 0; run < runs.size(); ++run) {
        aligned.push_back({runs[run].label, runs[run].summary, {}, runs[run].scenario});
        aligned.back().summary["jobs"] = std::move(jobs[run]);
    }
    return aligned;
}

}  // namespace pcclab
