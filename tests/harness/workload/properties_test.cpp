// What must hold for any training plan and any trace. tests/CMakeLists.txt fixes the seed.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "support/simulation.hpp"
#include "support/workspace.hpp"
#include "workload/training/schedule.hpp"

namespace pcclab::test {
namespace {

int any_number(int least, int most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

std::string any_word(const std::vector<std::string>& words) {
    return *rc::gen::resize(100, rc::gen::elementOf(words));
}

std::string any_collective_keys() {
    return fmt::format(
        "algorithm = '{}'\nprotocol = '{}'\nchannels = {}\nqps = {}\npxn = {}\niterations = {}\n",
        any_word({"auto", "ring", "tree", "halving-doubling", "hierarchical"}), any_word({"auto", "ll"}),
        any_number(0, 2), any_number(1, 2), any_number(0, 1), any_number(1, 2));
}

/// Checks that what a run delivered between each two hosts is what its job listed, to within `rounding` a QP.
void check_delivery(const Simulation& run, double rounding) {
    std::map<HostPair, double> missing;
    std::map<HostPair, double> allowed;
    run.scenario.jobs[0]->demand([&](const Connection& connection, Bytes size) {
        if (stays_in_server(run.scenario.topology(), connection)) return;
        missing[{connection.from, connection.to}] += size.bits() / 8;
        allowed[{connection.from, connection.to}] += rounding * connection.qps;
    });
    for (const FlowRecord& flow : run.record.flows)
        missing[{flow.from, flow.to}] -= flow.delivered.bits() / 8;
    for (const auto& entry : missing) RC_ASSERT(std::abs(entry.second) <= allowed[entry.first]);
}

/// Runs a job on packets with one thread and with three, and on the flow back end.
void check_job(int hosts, const std::string& job) {
    const std::string toml = star(hosts, job + any_collective_keys());
    const std::string servers = fmt::format("topology.gpus_per_server={}", any_number(1, 3));
    RC_LOG() << toml << servers << '\n';
    const Simulation packets{toml, {servers}};
    const Simulation fluid{toml, {servers, "backend=flow"}};
    for (const Simulation* run : {&packets, &fluid}) {
        RC_ASSERT((*run)["completed"] == 1);
        RC_ASSERT(run->record.jobs[0].waiting.empty());
        RC_ASSERT((*run)["jobs.0.time_s"] >= (*run)["jobs.0.bound_s"]);
    }
    check_delivery(packets, 0);
    // A fluid is shared evenly among a connection's QPs, and each share is rounded to a byte.
    check_delivery(fluid, 0.5);
    const Simulation threaded{toml, {servers}, {.threading = fabric::ThreadOptions{3, 0, true}}};
    RC_ASSERT(packets.fingerprint() == threaded.fingerprint());
}

RC_GTEST_PROP(AnyTrainingPlan, EndsDeliversItsDemandAndIsTheSameOnAnyThreads, ()) {
    const Workspace workspace;
    const fs::path model = workspace.write(
        "config.json",
        R"({"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 8,
            "vocab_size": 64, "num_local_experts": 4, "num_experts_per_tok": 2})");
    const auto& schedule = schedule_names[any_number(0, std::ssize(schedule_names) - 1)];
    const int stages = Pipeline{schedule.value}.is_bidirectional() ? 2 : any_number(1, 3);
    const int tp = any_number(1, 2);
    const int ep = any_number(1, 2);
    const int dp = ep * any_number(1, 2 / tp);
    check_job(
        stages * tp * dp,
        fmt::format("kind = 'training'\nmodel = '{}'\nschedule = '{}'\npp = {}\ntp = {}\nep = {}\ndp = {}\n"
                    "microbatches = {}\nlayers = 2\nsequence = {}\nlayer_time = '{}us'\njitter = 0.{}\n"
                    "expert_skew = {}\nplacement = '{}'\noverlap_gradients = {}\n",
                    model.string(), schedule.name, stages, tp, ep, dp, 2 * stages, any_number(1, 200),
                    any_number(1, 20), any_number(0, 3), any_number(0, 1),
                    any_word({"tp-ep-dp-pp", "pp-dp-ep-tp", "random"}), any_number(0, 1)));
}

/// Every rank takes its events from one list, in the list's order, so the ranks agree and cannot deadlock.
class RandomTrace {
public:
    explicit RandomTrace(int ranks) : scripts_(ranks), slots_(ranks) {
        for (int count = any_number(1, 3); count > 0; --count) add_group();
        for (int rank = 0; rank < ranks; ++rank) add(rank, fmt::format("compute {}ns", any_number(1, 5000)));
        for (int count = any_number(1, 12); count > 0; --count) {
            const int group = any_number(0, static_cast<int>(groups_.size()) - 1);
            const int choice = any_number(0, 3);
            if (choice == 0) {
                add(any_number(0, ranks - 1),
                    fmt::format("{} {}ns", any_word({"compute", "cpu"}), any_number(0, 5000)));
            } else if (choice == 1) {
                add_transfer(group);
            } else {
                add_collective(group);
            }
        }
    }

    std::string text() const {
        std::string text = "pcclab-trace 1\n";
        for (std::size_t group = 0; group < groups_.size(); ++group)
            text += fmt::format("group g{} -{}\n", group, spaced(groups_[group]));
        for (const std::vector<std::string>& script : scripts_)
            text += std::accumulate(script.begin(), script.end(),
                                    "script " + any_word({"sequential", "graph"}) + '\n');
        for (std::size_t rank = 0; rank < slots_.size(); ++rank)
            text += fmt::format("rank {}{}\n", rank, spaced(slots_[rank]));
        return text + "end\n";
    }

private:
    static std::string spaced(const std::vector<int>& numbers) {
        std::string text;
        for (const int number : numbers) text += fmt::format(" {}", number);
        return text;
    }

    void add_group() {
        std::vector<int> members(scripts_.size());
        std::iota(members.begin(), members.end(), 0);
        for (int i = 1; i < std::ssize(members); ++i) std::swap(members[i], members[any_number(0, i)]);
        members.resize(any_number(2, static_cast<int>(members.size())));
        for (const int rank : members) slots_[rank].push_back(static_cast<int>(groups_.size()));
        groups_.push_back(members);
    }

    /// An event may wait for any earlier one of its rank.
    void add(int rank, std::string event) {
        std::vector<std::string>& script = scripts_[rank];
        if (!script.empty() && any_number(0, 1) == 0)
            event += fmt::format(" after {}", any_number(0, static_cast<int>(script.size()) - 1));
        script.push_back(event + '\n');
    }

    void add_on_group(int rank, int group, const std::string& event) {
        add(rank,
            fmt::format("{} slot {}", event, std::ranges::find(slots_[rank], group) - slots_[rank].begin()));
    }

    void add_transfer(int group) {
        const std::vector<int>& members = groups_[group];
        const int count = static_cast<int>(members.size());
        const int from = any_number(0, count - 1);
        const int to = (from + any_number(1, count - 1)) % count;
        const int size = any_number(0, 300'000);
        add_on_group(members[from], group, fmt::format("send {} peer {}", size, to));
        add_on_group(members[to], group, fmt::format("receive {} peer {}", size, from));
    }

    void add_collective(int group) {
        const std::vector<int>& members = groups_[group];
        const std::string operation = any_word({"allreduce", "allgather", "reducescatter", "broadcast",
                                                "reduce", "alltoall", "sendrecv", "gather", "scatter"});
        const int size = any_number(0, 1) == 0 ? any_number(1, 100) : any_number(1, 300'000);
        const int root = any_number(0, static_cast<int>(members.size()) - 1);
        const bool is_uneven = operation == "alltoall" && any_number(0, 1) == 0;
        for (const int rank : members) {
            std::string event = fmt::format("{} {} peer {}", operation, size, root);
            for (std::size_t to = 0; is_uneven && to < members.size(); ++to)
                event += fmt::format(" split {}", any_number(0, 2) * any_number(1, 30'000));
            add_on_group(rank, group, event);
        }
    }

    std::vector<std::vector<int>> groups_;
    /// Each rank's events, and its groups.
    std::vector<std::vector<std::string>> scripts_;
    std::vector<std::vector<int>> slots_;
};

RC_GTEST_PROP(AnyTrace, EndsDeliversItsDemandAndIsTheSameOnAnyThreads, ()) {
    const int ranks = any_number(2, 6);
    const std::string trace = RandomTrace{ranks}.text();
    RC_LOG() << trace;
    const Workspace workspace;
    check_job(ranks,
              fmt::format("kind = 'trace'\nfile = '{}'\n", workspace.write("t.trace", trace).string()));
}

}  // namespace
}  // namespace pcclab::test
