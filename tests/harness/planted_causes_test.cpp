// Plants one cause of slowness in a run, and checks that the summary's causes find it, on random fabrics and
// seeds.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "results/summary.hpp"
#include "support/random.hpp"
#include "support/simulation.hpp"
#include "support/workspace.hpp"

namespace pcclab::test {
namespace {

using testing::HasSubstr;
using Settings = std::vector<std::string>;

/// The cause is planted in a scenario by its `settings`, and taken out again by its `cure`.
struct Plant {
    std::string jobs;
    Settings settings;
    Settings cure;
    std::string kind;
    std::string place;
    /// The cure gains this share of the cause's time, at least and at most.
    std::pair<double, double> gain{0.8, 1.25};
};

/// A leaf-spine with room for every flow, on which hosts `a` to `d` have a leaf each.
class PlantedCause : public testing::TestWithParam<int> {
protected:
    std::string topology() const {
        return fmt::format(
            "seed = {}\ntopology = {{ kind = 'leaf-spine', hosts = {}, hosts_per_leaf = {}, spines = {}, "
            "link_rate = '{}Gbps' }}\n",
            GetParam(), 4 * per_leaf_, per_leaf_, per_leaf_, gbps_);
    }
    /// Returns the size that a NIC sends in about this many microseconds.
    std::uint32_t bytes_for(std::uint32_t microseconds) const { return microseconds * gbps_ * 125; }
    std::string flow(std::uint32_t from, std::uint32_t to, std::uint32_t microseconds,
                     const char* name = "main") const {
        return fmt::format(
            "[[job]]\nname = '{}'\nkind = 'flows'\nlist = [{{ src = {}, dst = {}, size = {} }}]\n", name,
            from, to, bytes_for(microseconds));
    }
    std::string ring() const {
        return fmt::format(
            "[[job]]\nname = 'main'\nkind = 'allreduce'\nranks = [{}, {}, {}, {}]\nsize = {}\niterations = "
            "2\n",
            a_, b_, c_, d_, bytes_for(400));
    }
    /// Every other seed has a collective in place of a flow.
    std::string traffic() const { return GetParam() % 2 == 0 ? ring() : flow(a_, b_, 1000); }
    std::uint32_t leaf_of(std::uint32_t host) const { return 4 * per_leaf_ + host / per_leaf_; }

    Json job_of(const Plant& plant, const Settings& more, bool closely) const {
        Settings settings = plant.settings;
        settings.insert(settings.end(), more.begin(), more.end());
        const Simulation run{topology() + plant.jobs, settings, {.samples_closely = closely}};
        return summarize(run.scenario, run.record)["jobs"][0];
    }

    /// An ordinary run must find the cause too, from its fewer samples.
    void check(const Plant& plant) const {
        const double cured_s = job_of(plant, plant.cure, false)["time_s"];
        for (const bool closely : {true, false}) {
            const Json job = job_of(plant, {}, closely);
            SCOPED_TRACE(topology() + plant.jobs + job["causes"].dump(1));
            const Json& first = job["causes"].at(0);
            EXPECT_EQ(first["kind"], plant.kind);
            EXPECT_THAT(first["where"], HasSubstr(plant.place));
            double total_s = 0;
            for (const Json& cause : job["causes"]) total_s += cause["time_s"].get<double>();
            const double time_s = job["time_s"];
            EXPECT_NEAR(total_s / (time_s - job["bound_s"].get<double>()), 1, 0.02);
            if (!closely) continue;
            EXPECT_THAT((time_s - cured_s) / first["time_s"].get<double>(),
                        testing::AllOf(testing::Ge(plant.gain.first), testing::Le(plant.gain.second)));
        }
    }

    Random random_{static_cast<std::uint64_t>(GetParam()), RandomStream::jobs, 0};
    std::uint32_t per_leaf_ = 3 + random_.below(4);
    std::uint32_t gbps_ = 100U << random_.below(3);
    std::uint32_t a_ = random_.below(per_leaf_);
    std::uint32_t b_ = per_leaf_ + random_.below(per_leaf_);
    std::uint32_t c_ = 2 * per_leaf_ + random_.below(per_leaf_);
    std::uint32_t d_ = 3 * per_leaf_ + random_.below(per_leaf_);
    Workspace here_;
};

TEST_P(PlantedCause, IsAFixedLowRate) {
    const fs::path slow = here_.write("slow.c", firmware_source("results->rate /= 16;"));
    check({traffic() + fmt::format("[[firmware.override]]\nhosts = [{}]\nsource = '{}'\n", a_, slow.string()),
           {},
           {"firmware.override.0.source=barre"},
           "rate-limit",
           fmt::format("host {} to host {}", a_, b_)});
}

TEST_P(PlantedCause, IsASecondJob) {
    const Plant plant{traffic() + flow(c_ == 2 * per_leaf_ ? c_ + 1 : c_ - 1, b_, 3000, "other"),
                      {"switch.routing=static"},
                      {"job.1.start=1s"},
                      "contention",
                      fmt::format("(to host {}), with the job 'other'", b_),
                      {0.8, 1.6}};
    check(plant);
    Plant on_flows = plant;
    on_flows.settings.emplace_back("backend=flow");
    check(on_flows);
}

TEST_P(PlantedCause, IsAHashCollision) {
    std::string list;
    for (std::uint32_t host = 0; host < per_leaf_; ++host)
        list += fmt::format("{{ src = {}, dst = {}, size = {} }},", host, per_leaf_ + host, bytes_for(1000));
    Plant plant{"[[job]]\nkind = 'flows'\nlist = [" + list + "]",
                {},
                {"switch.routing=static"},
                "contention",
                "",
                {0.8, 1.4}};
    // The place is the uplink that most of the flows' paths have, on the first seed that gives it several.
    for (int seed = GetParam(); plant.place.empty(); seed += 100) {
        plant.settings = {fmt::format("seed={}", seed)};
        const Simulation paths{topology() + plant.jobs, {plant.settings[0], "backend=flow"}};
        std::map<fabric::PortId, int> flows;
        for (const FlowRecord& one : paths.record.flows) ++flows[one.path[1]];
        const auto most = std::ranges::max_element(flows, {}, [](const auto& entry) { return entry.second; });
        if (std::ranges::count(flows, most->second, [](const auto& entry) { return entry.second; }) == 1 &&
            most->second > 1)
            plant.place = paths.scenario.wiring->name_of(most->first);
    }
    check(plant);
    plant.settings.emplace_back("backend=flow");
    check(plant);
}

TEST_P(PlantedCause, IsAPauseStorm) {
    check(
        {traffic() +
             fmt::format("[[fault]]\nkind = 'pause-storm'\nhost = {}\nat = '200us'\nuntil = '1500us'\n", b_),
         {},
         {"fault.0.at=1s", "fault.0.until=2s"},
         "pause",
         fmt::format("host {} port 0", b_)});
}

TEST_P(PlantedCause, IsPausesFromAnotherJobsQueue) {
    // The victim shares its leaves' one spine with an incast, whose receiver is the victim's neighbour.
    const std::uint32_t target = b_ == per_leaf_ ? b_ + 1 : b_ - 1;
    const std::uint32_t sender = a_ == 0 ? 1 : 0;
    check({flow(a_, b_, 1000) +
               fmt::format("[[job]]\nname = 'incast'\nkind = 'incast'\nranks = [{}, {}, {}, {}]\nsize = {}\n",
                           sender, c_, d_, target, bytes_for(3000)),
           {"firmware.source=line-rate", "topology.spines=1",
            fmt::format("topology.uplink_rate={}Gbps", 4 * gbps_), "switch.pfc_threshold=100KB"},
           {"job.1.start=1s"},
           "pause",
           fmt::format("(to host {}), with the job 'incast'", target),
           {0.8, 1.6}});
}

TEST_P(PlantedCause, IsALossyLink) {
    check({traffic() +
               fmt::format("[[fault]]\nkind = 'link-loss'\nlink = [{}, {}]\nrate = 0.004\n", leaf_of(b_), b_),
           {},
           {"fault.0.rate=1e-12"},
           "loss",
           fmt::format("host {}", b_)});
}

TEST_P(PlantedCause, IsOneLateRank) {
    const std::uint32_t rank = random_.below(4 * per_leaf_);
    const Plant plant{fmt::format("[[job]]\nkind = 'training'\nforward = '300us'\ngradient = {}\niterations "
                                  "= 2\nslow_ranks = [{}]\nslowdown = 3\n",
                                  bytes_for(50), rank),
                      {},
                      {"job.0.slowdown=1"},
                      "late-rank",
                      fmt::format("rank {} ", rank)};
    for (const char* backend : {"packet", "hybrid", "flow"}) {
        Plant on_backend = plant;
        on_backend.settings = {fmt::format("backend={}", backend)};
        check(on_backend);
    }
}

TEST_P(PlantedCause, IsSlowCores) {
    check({flow(a_, b_, 600),
           {"nic.clock=2MHz", fmt::format("nic.initial_rate={}Gbps", gbps_ / 20)},
           {"nic.clock=1800MHz"},
           "rate-limit",
           fmt::format("the cores of host {}", a_),
           {0.6, 1.25}});
}

INSTANTIATE_TEST_SUITE_P(OnRandomFabrics, PlantedCause, testing::Range(1, 5));

}  // namespace
}  // namespace pcclab::test
