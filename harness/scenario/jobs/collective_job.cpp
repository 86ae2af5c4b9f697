// The job kinds that run one collective as nccl-tests does: their keys, and their figures in the summary.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "document/if_known.hpp"
#include "formats/nccl_tests.hpp"
#include "formats/traces/nccl_names.hpp"
#include "scenario/jobs/program_keys.hpp"
#include "support/text.hpp"
#include "workload/program/benchmark_program.hpp"

namespace pcclab {
namespace {

class CollectiveJob final : public ProgramJob {
public:
    /// `program` is empty so far.
    CollectiveJob(JobHeader header, Program program, const std::vector<HostId>& hosts,
                  CollectiveBenchmark benchmark)
        : ProgramJob(std::move(header), program_of(benchmark, std::move(program), hosts)),
          benchmark_(std::move(benchmark)) {}

    const Collective& collective_of(std::size_t size_index) const {
        return *program().members()[0].collectives[size_index];
    }

    /// The job's own figures are those of its last size.
    void add_figures(Json& summary, const JobOutcome& outcome) const override {
        Json sizes = Json::array();
        for (std::size_t index = 0; index < benchmark_.sizes.size(); ++index)
            sizes.push_back(size_figures(index, outcome));
        summary["operation"] = name_of(benchmark_.operation);
        summary["ranks"] = ranks();
        summary["root"] = if_known(has_root(benchmark_.operation), benchmark_.root);
        summary["iterations"] = benchmark_.iterations;
        for (const char* key :
             {"size_bytes", "algbw_GBps", "busbw_GBps", "algorithm", "protocol", "channels"})
            summary[key] = sizes.back()[key];
        summary["sizes"] = std::move(sizes);
    }

    /// One collective after another would show nothing that the table of sizes does not.
    void timeline(const JobOutcome& /*outcome*/, const TimelineSink& /*sink*/) const override {}

private:
    std::uint32_t ranks() const { return static_cast<std::uint32_t>(program().members().size()); }

    /// Returns one row of nccl-tests' table.
    Json size_figures(std::size_t index, const JobOutcome& outcome) const {
        const Collective& collective = collective_of(index);
        const ProgramLog::CollectiveStats* stats = outcome.log ? &outcome.log->stats_of(collective) : nullptr;
        const bool finished = stats != nullptr && stats->latencies.count() == benchmark_.iterations;
        const double seconds =
            finished ? to_seconds(stats->last_finish - stats->first_start) / benchmark_.iterations : 1;
        const double gigabytes = static_cast<double>(collective.size.count()) / 1e9;
        const double factor = bus_factor(benchmark_.operation, ranks());
        Json json{{"size_bytes", collective.size.count()},
                  {"time_s", if_known(finished, seconds)},
                  {"algbw_GBps", if_known(finished, gigabytes / seconds)},
                  {"busbw_GBps", if_known(finished, gigabytes / seconds * factor)}};
        json.update(method_figures(collective));
        if (benchmark_.measured.empty()) return json;
        const double measured = to_seconds(benchmark_.measured[index]);
        json["measured_time_s"] = measured;
        json["measured_busbw_GBps"] = if_known(measured > 0, gigabytes / measured * factor);
        json["time_error"] = if_known(finished && measured > 0, seconds / measured - 1);
        return json;
    }

    CollectiveBenchmark benchmark_;
};

/// Reads a list of sizes, in which "1KiB..1GiB" stands for the sizes that double from the one to the other.
std::vector<Bytes> read_sizes(Section& keys) {
    constexpr std::size_t most_sizes = 1000;
    const Value& given = *keys.take("sizes");
    std::vector<Bytes> sizes;
    for (const Value& entry : given.as<Value::Array>() != nullptr ? given.children : std::list{given}) {
        const auto read = [&](const Value& value) {
            return Section::read(value, keys.name_of("sizes"), transfer_sizes);
        };
        const std::string* text = entry.as<std::string>();
        const std::size_t dots = text != nullptr ? text->find("..") : std::string::npos;
        const Bytes last =
            read(dots == std::string::npos ? entry : Value{text->substr(dots + 2), entry.origin});
        for (Bytes size = dots == std::string::npos ? last : read(Value{text->substr(0, dots), entry.origin});
             size <= last; size = size * 2) {
            if (std::ranges::count(sizes, size) != 0)
                keys.fail("sizes", "has " + exact_text(size) + " twice",
                          "name each once, and use iterations to repeat them");
            if (sizes.size() == most_sizes)
                keys.fail("sizes", "are too many", fmt::format("keep to {}", most_sizes));
            sizes.push_back(size);
        }
    }
    if (sizes.empty())
        keys.fail("sizes", "has no size", R"(write sizes = ["1MiB", "64MiB"] or sizes = "1KiB..1GiB")");
    keys.resolved().put("sizes", given);
    return sizes;
}

/// Reads an AlltoAll's matrix, and sets the size to the most that a rank sends.
void read_matrix(Section& keys, std::size_t ranks, CollectiveBenchmark& benchmark) {
    const Value& given = *keys.take("matrix");
    AllToAllSplits splits;
    Bytes most = 1_B;
    for (const Value& row : given.children) {
        std::vector<Bytes>& sizes = splits.matrix.emplace_back();
        for (const Value& size : row.children)
            sizes.push_back(
                Section::read<Bytes>(size, keys.name_of("matrix"), {Bytes{}, largest_transfer / 1000}));
        most = std::max(most, std::accumulate(sizes.begin(), sizes.end(), Bytes{}));
    }
    if (splits.matrix.size() != ranks ||
        std::ranges::any_of(splits.matrix, [&](const auto& row) { return row.size() != ranks; })) {
        keys.fail("matrix", fmt::format("is not {0} rows of {0} sizes", ranks),
                  "give a row for each sender, with what it sends to each rank");
    }
    keys.resolved().put("matrix", given);
    benchmark.sizes = {most};
    benchmark.splits = std::make_shared<AllToAllSplits>(std::move(splits));
}

std::unique_ptr<Job> make_benchmark(JobKeys& job, CollectiveBenchmark benchmark) {
    const auto ranks = static_cast<std::uint32_t>(job.hosts.size());
    benchmark.iterations = job.keys.get("iterations", 1U, iteration_counts);
    if (benchmark.sizes.size() * benchmark.iterations > 10 * iteration_counts.most) {
        job.keys.fail("iterations", "times the sizes come to over a million", "use fewer of either");
    }
    if (has_root(benchmark.operation)) job.keys.update("root", benchmark.root, {0, ranks - 1});
    Program program =
        benchmark.operation == Operation::allreduce
            ? begin_program(job, 1,
                            {Algorithm::ring, Algorithm::tree, Algorithm::halving_doubling,
                             Algorithm::hierarchical, Algorithm::tree_packing})
            : begin_program(job, 1, {is_direct(benchmark.operation) ? Algorithm::direct : Algorithm::ring});
    auto made =
        std::make_unique<CollectiveJob>(job.header, std::move(program), job.hosts, std::move(benchmark));
    const Value* algorithm = job.keys.resolved().find("algorithm");
    if (*algorithm->as<std::string>() == name_of(Algorithm::hierarchical) &&
        !made->collective_of(0).group->is_even()) {
        job.keys.fail("algorithm", "needs as many ranks in each server",
                      "choose other ranks, or another algorithm");
    }
    check_program(job, made->program());
    return made;
}

}  // namespace

std::unique_ptr<Job> read_collective(JobKeys& job, Operation operation) {
    Section& keys = job.keys;
    CollectiveBenchmark benchmark{operation};
    const bool has_matrix = operation == Operation::alltoall && keys.has("matrix");
    if (int{keys.has("size")} + int{keys.has("sizes")} + int{has_matrix} > 1) {
        keys.fail(has_matrix ? "matrix" : "sizes", "and another size are both given", "keep one");
    }
    if (has_matrix) {
        read_matrix(keys, job.hosts.size(), benchmark);
        return make_benchmark(job, std::move(benchmark));
    }
    benchmark.sizes = keys.has("sizes") ? read_sizes(keys)
                                        : std::vector{keys.need("size", R"(size = "64MiB")", transfer_sizes)};
    if (operation == Operation::alltoall) {
        std::vector<double> shares = read_skew(job, "skew", static_cast<std::uint32_t>(job.hosts.size()));
        if (!shares.empty())
            benchmark.splits = std::make_shared<AllToAllSplits>(AllToAllSplits{std::move(shares)});
    }
    return make_benchmark(job, std::move(benchmark));
}

std::unique_ptr<Job> read_measured_collective(JobKeys& job) {
    Section& keys = job.keys;
    const fs::path path = input_file(keys, "file", job.scenario);
    const NcclTestsOutput output = read_nccl_tests(path);
    add_warnings(job, path, output.remarks);
    std::optional<Operation> operation =
        output.operation ? output.operation : operation_named(path.filename().string());
    if (operation == Operation::send) operation.reset();
    if (!operation && !keys.has("operation")) {
        throw InputError({path}, "nothing in this output tells which collective it measured",
                         fmt::format("add --set {}=allgather, or the like", keys.name_of("operation")));
    }
    CollectiveBenchmark benchmark{operation.value_or(Operation::allreduce), {}, 1, output.root};
    std::vector<OperationRow> collectives{operation_names.begin(), operation_names.end()};
    std::erase_if(collectives, [](const OperationRow& row) { return row.value == Operation::send; });
    keys.choice("operation", benchmark.operation, collectives);
    if (output.ranks == 0 && !keys.has("gpus")) {
        throw InputError({path},
                         "this output has no `Rank` lines, and its figures do not tell how many there were",
                         "give --gpus N");
    }
    take_hosts(job, keys.get("gpus", output.ranks, gpu_counts), {path});
    if (job.hosts.size() < 2)
        throw InputError({path}, "it ran on one GPU, so nothing was sent", "replay it on more with --gpus N");
    for (const NcclTestsOutput::Row& row : output.rows) {
        benchmark.sizes.push_back(row.size);
        benchmark.measured.push_back(row.time);
    }
    if (benchmark.root >= job.hosts.size()) benchmark.root = 0;
    return make_benchmark(job, std::move(benchmark));
}

}  // namespace pcclab
