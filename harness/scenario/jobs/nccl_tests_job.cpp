// The job that replays the output of nccl-tests, and reports each row beside its measurements.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "document/if_known.hpp"
#include "formats/nccl-tests/nccl_tests.hpp"
#include "scenario/jobs/collective_job.hpp"
#include "scenario/jobs/nccl_tests_setup.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

struct ReplayedTest {
    /// The test's place in its file.
    std::uint32_t index;
    NcclTest measured;
    Operation operation{};
    /// The ranks of each group.
    std::vector<std::vector<std::uint32_t>> groups;
    std::optional<std::uint32_t> root;
    /// The job's keys have made it another collective than the one that was measured.
    bool is_changed = false;
    /// The stage that simulates each row. Rows that differ only in their type or reduction share one.
    std::vector<std::size_t> stages;

    std::uint32_t root_of(const NcclTest::Row& row) const {
        return has_root(operation) ? root.value_or(row.root.value_or(0)) : 0;
    }
};

class NcclTestsJob final : public CollectiveJob {
public:
    NcclTestsJob(JobKeys& job, CollectiveBenchmark benchmark, std::vector<ReplayedTest> tests)
        : CollectiveJob(job, std::move(benchmark)), tests_(std::move(tests)) {}

    void add_figures(Json& summary, const JobOutcome& outcome) const override {
        Json sizes = Json::array();
        Json tests = Json::array();
        for (const ReplayedTest& test : tests_) {
            tests.emplace_back(Json{{"test", test.index}}).update(describe_nccl_test(test.measured));
            for (std::size_t row = 0; row < test.stages.size(); ++row)
                sizes.push_back(row_figures(test, row, outcome));
        }
        const auto shared = [&](const char* key) {
            const auto differs = [&](const Json& row) { return row[key] != sizes[0][key]; };
            return std::any_of(sizes.begin(), sizes.end(), differs) ? Json{} : sizes[0][key];
        };
        summary["operation"] = shared("operation");
        summary["ranks"] = program().members().size();
        summary["root"] = shared("root");
        add_sizes(summary, std::move(sizes));
        summary["tests"] = std::move(tests);
    }

private:
    Json row_figures(const ReplayedTest& test, std::size_t index, const JobOutcome& outcome) const {
        const NcclTest::Row& row = test.measured.rows[index];
        Json json{{"test", test.index},
                  {"operation", name_of(test.operation)},
                  {"groups", test.groups.size()},
                  {"ranks", test.groups[0].size()},
                  {"count", row.count},
                  {"type", row.type},
                  {"redop", row.reduction.empty() ? "none" : row.reduction},
                  {"root", if_known(has_root(test.operation), test.root_of(row))}};
        json.update(stage_figures(test.stages[index], test.measured.aggregated, outcome));
        const double simulated = json["time_s"].is_null() ? 0 : json["time_s"].get<double>();
        const bool is_comparable = simulated != 0 && !test.is_changed &&
                                   (!has_root(test.operation) || test.root_of(row) == row.root.value_or(0));
        const auto add_half = [&](const std::string& prefix,
                                  const std::optional<NcclTest::Measurement>& given) {
            const NcclTest::Measurement half = given.value_or(NcclTest::Measurement{});
            double seconds = to_seconds(half.time);
            json["measured_" + prefix + "time_s"] = if_known(given && !test.measured.has_cpu_times, seconds);
            json["measured_" + prefix + "algbw_GBps"] = if_known(given.has_value(), half.algbw);
            json["measured_" + prefix + "busbw_GBps"] = if_known(given.has_value(), half.busbw);
            json["measured_" + prefix + "wrong"] = if_known(half.wrong.has_value(), half.wrong.value_or(0));
            if (test.measured.has_cpu_times) {
                const bool is_within_one_percent = half.algbw > 100 * half.algbw_rounding;
                seconds =
                    is_within_one_percent ? static_cast<double>(row.size.count()) / 1e9 / half.algbw : 0;
            }
            json[prefix + "time_error"] =
                is_comparable && seconds > 0 ? Json(simulated / seconds - 1) : Json{};
        };
        add_half("", row.out_of_place);
        add_half("in_place_", row.in_place);
        return json;
    }

    std::vector<ReplayedTest> tests_;
};

/// Reads the job's keys, and turns the tests of its file into one benchmark.
class NcclTestsKeys {
public:
    explicit NcclTestsKeys(JobKeys& job)
        : job_(job), keys_(job.keys), path_(input_file(job.keys, "file", job.scenario)) {}

    std::unique_ptr<Job> read() {
        choose_tests();
        choose_operations();
        choose_ranks();
        choose_roots();
        std::map<std::uint32_t, std::size_t> index_of_server;
        for (const HostId host : job_.hosts) {
            const std::uint32_t server = job_.scenario.topology().server_of(host);
            if (index_of_server.try_emplace(server, servers_.size()).second) servers_.emplace_back();
            servers_[index_of_server[server]].push_back(host);
        }
        for (ReplayedTest& test : tests_) add_stages(test);
        constexpr std::size_t most_calls = 20'000'000;
        if (benchmark_.stages.size() * used_hosts_.size() > most_calls) {
            throw InputError(
                {path_}, fmt::format("its sizes times its ranks come to over {}", with_commas(most_calls)),
                "keep fewer rows");
        }
        job_.hosts = std::move(used_hosts_);
        return std::make_unique<NcclTestsJob>(job_, std::move(benchmark_), std::move(tests_));
    }

private:
    void warn(const std::string& remark) {
        if (warned_.insert(remark).second) add_warnings(job_, path_, {remark});
    }

    Origin origin_of(const ReplayedTest& test) const { return {path_, test.measured.line}; }

    void choose_tests() {
        NcclTestsOutput output = read_nccl_tests(path_);
        add_warnings(job_, path_, output.remarks);
        adopt_nccl_settings(job_, output, path_);
        const auto last = static_cast<std::uint32_t>(output.tests.size() - 1);
        const std::optional<std::vector<std::uint32_t>> chosen = keys_.find_numbers("tests", {0, last});
        for (std::uint32_t index = 0; index <= last; ++index) {
            if (!chosen || std::ranges::count(*chosen, index) != 0)
                tests_.push_back({index, std::move(output.tests[index])});
        }
        if (tests_.empty()) keys_.fail("tests", "names no test", "name one, or leave the key out");
    }

    /// The key is for the tests that do not tell their operation, and where all do it changes them all.
    void choose_operations() {
        std::optional<Operation> given;
        std::vector<OperationRow> collectives{nccl_operation_names.begin(), nccl_operation_names.end()};
        std::erase_if(collectives, [](const OperationRow& row) { return row.value == Operation::send; });
        if (keys_.take("operation") != nullptr)
            given = keys_.choose_row("operation", collectives, "allreduce").value;
        const bool all_tell = std::ranges::all_of(
            tests_, [](const ReplayedTest& test) { return test.measured.operation.has_value(); });
        for (ReplayedTest& test : tests_) {
            const std::optional<Operation> own = test.measured.operation;
            if (!own && !given) {
                throw InputError(
                    origin_of(test), "nothing in this output tells which collective it measured",
                    fmt::format("add --set {}=allgather, or the like", keys_.name_of("operation")));
            }
            test.operation = given && (all_tell || !own) ? *given : *own;
            if (!own || own == test.operation) continue;
            test.is_changed = true;
            warn(fmt::format("it measured {} and runs as {}, so the times are not compared", name_of(*own),
                             name_of(test.operation)));
        }
        const auto is_like_first = [&](const ReplayedTest& test) {
            return test.operation == tests_[0].operation;
        };
        if (std::ranges::all_of(tests_, is_like_first))
            keys_.record("operation", std::string{name_of(tests_[0].operation)});
    }

    /// The key is for the tests that do not tell their ranks. Where all do, it changes them all, unless it is
    /// the most that any has.
    void choose_ranks() {
        const std::optional<std::uint32_t> given = keys_.find("gpus", gpu_counts);
        const auto ranks_of = [](const ReplayedTest& test) { return test.measured.ranks; };
        const bool changes_all = given && ranks_of(*std::ranges::min_element(tests_, {}, ranks_of)) != 0 &&
                                 ranks_of(*std::ranges::max_element(tests_, {}, ranks_of)) != *given;
        const Origin first = origin_of(tests_[0]);
        for (ReplayedTest& test : tests_) {
            const NcclTest& measured = test.measured;
            if (measured.ranks == 0 && !given) {
                throw InputError(
                    origin_of(test),
                    "this output has no `Rank` lines, and its figures do not tell how many there were",
                    "give --gpus N");
            }
            set_groups(test, measured.ranks == 0 || changes_all ? *given : measured.ranks);
            if (test.groups[0].size() < 2)
                warn(fmt::format("test {} has one GPU to a group, sends nothing, and will not run",
                                 test.index));
        }
        std::erase_if(tests_, [](const ReplayedTest& test) { return test.groups[0].size() < 2; });
        if (tests_.empty())
            throw InputError(first, "it ran on one GPU, so nothing was sent",
                             "replay it on more with --gpus N");
        for (ReplayedTest& test : tests_)
            std::erase_if(test.groups, [](const auto& group) { return group.size() < 2; });
    }

    void set_groups(ReplayedTest& test, std::uint32_t ranks) {
        const NcclTest& measured = test.measured;
        constexpr std::size_t most_ranks = 2'000'000;
        if ((ranks_ += ranks) > most_ranks) {
            throw InputError(origin_of(test),
                             fmt::format("the tests have over {} ranks in all", with_commas(most_ranks)),
                             fmt::format("choose fewer with --set {}=0", keys_.name_of("tests")));
        }
        test.groups = measured.groups;
        if (test.groups.empty()) {
            std::vector<std::uint32_t>& all = test.groups.emplace_back(ranks);
            std::iota(all.begin(), all.end(), 0);
        } else if (ranks != measured.ranks) {
            keys_.fail("gpus",
                       fmt::format("is {}, and the test divides {} ranks into groups", ranks, measured.ranks),
                       "leave it out");
        }
        if (measured.ranks != 0 && ranks != measured.ranks) {
            test.is_changed = true;
            warn(fmt::format("it was measured on {} and runs on {}, so the times are not compared",
                             counted(measured.ranks, "rank"), ranks));
        } else if (measured.ranks == 0 || !measured.operation) {
            const auto size = static_cast<std::uint32_t>(test.groups[0].size());
            const std::vector<std::uint32_t> lines = lines_that_contradict(measured, test.operation, size);
            if (!lines.empty()) {
                warn(fmt::format("the figures at line {} are not those of {} among {}", spans_text(lines),
                                 name_of(test.operation), counted(size, "rank")));
            }
        }
    }

    void choose_roots() {
        for (ReplayedTest& test : tests_) {
            if (!has_root(test.operation)) continue;
            const auto size_of = [](const std::vector<std::uint32_t>& group) { return group.size(); };
            const auto fewest =
                static_cast<std::uint32_t>(std::ranges::min_element(test.groups, {}, size_of)->size());
            test.root = keys_.find<std::uint32_t>("root", {0, fewest - 1});
            for (const NcclTest::Row& row : test.measured.rows) {
                if (test.root_of(row) >= fewest) {
                    throw InputError({path_, row.line},
                                     fmt::format("the root is {}, among {} ranks", test.root_of(row), fewest),
                                     fmt::format("add --set {}=0", keys_.name_of("root")));
                }
                if (row.root && test.root_of(row) != *row.root)
                    warn("rows that were measured with another root than the job's are not compared");
            }
        }
    }

    /// Returns each rank's host. Ranks share a server if they did in the test, where the job's hosts allow
    /// it.
    std::vector<HostId> place(const ReplayedTest& test) {
        const NcclTest& measured = test.measured;
        std::uint32_t ranks = 0;
        for (const std::vector<std::uint32_t>& group : test.groups) ranks = std::max(ranks, group.back() + 1);
        if (ranks > job_.hosts.size()) take_hosts(job_, ranks, origin_of(test));
        const bool has_servers =
            measured.gpus_per_server != 0 && (!measured.groups.empty() || ranks == measured.ranks);
        const std::uint32_t joined = hosts_per_server(job_.scenario, measured);
        std::vector<HostId> hosts;
        std::vector<std::size_t> taken(servers_.size());
        for (std::uint32_t rank = 0; has_servers && rank < ranks; ++rank) {
            const std::uint32_t server =
                (measured.servers.empty() ? rank / measured.gpus_per_server : measured.servers[rank]) /
                joined;
            if (server >= servers_.size() || taken[server] == servers_[server].size()) break;
            hosts.push_back(servers_[server][taken[server]++]);
        }
        if (hosts.size() == ranks) return hosts;
        if (has_servers) {
            warn(fmt::format(
                "it ran with up to {} to a server, and its ranks cannot share servers here as they did",
                counted(measured.gpus_per_server, "GPU")));
        }
        return {job_.hosts.begin(), job_.hosts.begin() + ranks};
    }

    void add_stages(ReplayedTest& test) {
        const std::vector<HostId> hosts = place(test);
        for (const HostId host : hosts) {
            if (is_used_.insert(host).second) used_hosts_.push_back(host);
        }
        CollectiveBenchmark::Groups groups = test.groups;
        for (std::vector<HostId>& group : groups) {
            for (HostId& member : group) member = hosts[member];
        }
        if (const auto remark = compare_gpus(job_.scenario, test.measured)) warn(*remark);
        if (const auto remark = compare_with_nics(job_.scenario, test.measured, test.operation, groups[0]);
            remark && !test.is_changed && !std::exchange(has_compared_nics_, true))
            warn(*remark);
        auto& groupings = benchmark_.groupings;
        const auto grouping =
            static_cast<std::uint32_t>(std::ranges::find(groupings, groups) - groupings.begin());
        if (grouping == groupings.size()) groupings.push_back(std::move(groups));
        if (groupings.size() == max_communicator_ids) {
            throw InputError(
                origin_of(test),
                fmt::format("the tests group their ranks in over {} ways", max_communicator_ids - 1),
                fmt::format("choose fewer with --set {}=0", keys_.name_of("tests")));
        }
        // NCCL runs aggregated collectives in one kernel, and chooses their method by their total size.
        const std::int64_t aggregated = test.measured.aggregated;
        for (const NcclTest::Row& row : test.measured.rows) {
            if (row.size > largest_transfer / aggregated) {
                throw InputError({path_, row.line},
                                 "this size times `agg iters` is larger than any transfer may be",
                                 "give the output as it was printed");
            }
            const CollectiveBenchmark::Stage stage{test.operation, row.size * aggregated, test.root_of(row),
                                                   grouping};
            const auto [entry, added] = index_of_stage_.try_emplace(stage, benchmark_.stages.size());
            if (added) benchmark_.stages.push_back(stage);
            test.stages.push_back(entry->second);
        }
    }

    JobKeys& job_;
    Section& keys_;
    std::string path_;
    std::vector<ReplayedTest> tests_;
    std::size_t ranks_ = 0;
    /// The job's hosts, by their servers.
    std::vector<std::vector<HostId>> servers_;
    std::vector<HostId> used_hosts_;
    std::set<HostId> is_used_;
    CollectiveBenchmark benchmark_;
    std::map<CollectiveBenchmark::Stage, std::size_t> index_of_stage_;
    std::set<std::string> warned_;
    bool has_compared_nics_ = false;
};

}  // namespace

std::unique_ptr<Job> read_measured_collective(JobKeys& job) {
    return NcclTestsKeys{job}.read();
}

}  // namespace pcclab
