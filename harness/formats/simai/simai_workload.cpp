#include "formats/simai/simai_workload.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/operation_counts.hpp"
#include "formats/operation_sizes.hpp"
#include "formats/simai/simai_header.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

constexpr std::int64_t most_lines = 1'000'000;

/// Drops any fraction of a byte, as SimAI does.
Bytes read_size(const LineReader& lines, std::size_t field) {
    return Bytes{static_cast<std::int64_t>(
        lines.number(field, "a size in bytes", 0, static_cast<double>(largest_transfer.count())))};
}

/// A collective's name may end in one of these, which selects its group.
constexpr auto suffixes =
    std::to_array<std::pair<std::string_view, Parallelism>>({{"_DP_EP", Parallelism::dp_ep},
                                                             {"_EP", Parallelism::ep},
                                                             {"_CP", Parallelism::cp},
                                                             {"_ETP", Parallelism::etp}});

Time read_time(const LineReader& lines, std::size_t field) {
    return Time{std::llround(lines.number(field, "a time in ns", 0, 1e12) * 1000)};
}

/// Reads one of a line's three columns, each of which has a compute time, a collective and a size.
WorkloadLine::Column read_column(const LineReader& lines, std::size_t field, Parallelism plain_group,
                                 std::size_t& broadcasts) {
    WorkloadLine::Column column{read_time(lines, field), std::nullopt, plain_group,
                                read_size(lines, field + 2)};
    std::string_view name = lines.fields()[field + 1];
    if (equal_ignoring_case(name, "NONE")) return column;
    if (equal_ignoring_case(name, "BROADCAST")) {
        ++broadcasts;
        return column;
    }
    for (const auto& [suffix, group] : suffixes) {
        if (name.size() < suffix.size() ||
            !equal_ignoring_case(name.substr(name.size() - suffix.size()), suffix))
            continue;
        name.remove_suffix(suffix.size());
        column.group = group;
        break;
    }
    for (const Operation operation :
         {Operation::allreduce, Operation::allgather, Operation::reducescatter, Operation::alltoall}) {
        if (equal_ignoring_case(name, name_of(operation))) column.operation = operation;
    }
    if (!column.operation) {
        lines.fail(fmt::format("{} is not a collective", in_quotes(lines.fields()[field + 1])),
                   "write NONE, ALLREDUCE, ALLGATHER, REDUCESCATTER or ALLTOALL; the last four may end in "
                   "_EP, _DP_EP, _CP or _ETP");
    }
    return column;
}

bool moves_data(const WorkloadLine::Column& column) {
    return column.operation && column.size != Bytes{};
}

class WorkloadReader {
public:
    explicit WorkloadReader(const fs::path& path)
        : lines_(path), header_(read_simai_header(lines_, workload_)) {}

    TrainingWorkload read() {
        lines_.next();
        lines_.expect_fields(1, 1, "the number of layer lines");
        const std::int64_t count = lines_.integer(0, "the layer count", 1, most_lines);
        for (std::int64_t row = 0; row < count; ++row) {
            lines_.next_row(row, count, "layer lines");
            read_line();
        }
        std::size_t surplus = 0;
        while (lines_.next()) ++surplus;
        remark(surplus, "{} past the " + std::to_string(count) + " that it counts will not run", "line");
        remark(broadcasts_, "as in SimAI, its {} move no data", "BROADCAST");
        remark(dependencies_, "as in SimAI, its lines run in order, whatever the second field of {} says",
               "line");
        remark(unsent_, "as in SimAI, its policy leaves out {}", "collective");
        remark(alone_,
               "its header has no model_parallel_NPU_group, so unless tp is set, each GPU is alone in {}",
               "collective");
        if (workload_.plan.pp > 1 || workload_.layer_kinds) check_blocks();
        return std::move(workload_);
    }

private:
    void remark(std::size_t count, const std::string& text, std::string_view noun) {
        if (count != 0) workload_.remarks.push_back(fmt::format(fmt::runtime(text), counted(count, noun)));
    }

    void read_line() {
        const bool has_policy = header_.policy == SimAiPolicy::customized;
        lines_.expect_fields(
            has_policy ? 13 : 12, has_policy ? 13 : 12,
            has_policy ? "name -1 ns COLLECTIVE bytes ns COLLECTIVE bytes ns COLLECTIVE bytes ns POLICY"
                       : "name -1 ns COLLECTIVE bytes ns COLLECTIVE bytes ns COLLECTIVE bytes ns");
        if (lines_.fields()[1] != "-1")
            dependencies_ += std::size_t{lines_.integer(1, "the dependency", -1, most_lines) != -1};
        workload_.lines.push_back({std::string{lines_.fields()[0]},
                                   {read_column(lines_, 2, Parallelism::tp, broadcasts_),
                                    read_column(lines_, 5, Parallelism::tp, broadcasts_),
                                    read_column(lines_, 8, Parallelism::dp, broadcasts_)},
                                   read_time(lines_, 11)});
        const SimAiPolicy policy = has_policy ? read_simai_policy(lines_, 12) : header_.policy;
        if (policy != SimAiPolicy::hybrid || !header_.gives_tp) apply(policy, workload_.lines.back());
    }

    void leave_out(WorkloadLine::Column& column) {
        unsent_ += std::size_t{moves_data(column)};
        column.operation.reset();
    }

    /// With no TP groups, the DP group is all of the GPUs.
    void apply(SimAiPolicy policy, WorkloadLine& line) {
        const bool splits_model = policy == SimAiPolicy::model || policy == SimAiPolicy::inference;
        const bool spans_all = splits_model || (policy == SimAiPolicy::dlrm && workload_.lines.size() == 1);
        auto& [forward, input, weight] = line.columns;
        if (splits_model) leave_out(weight);
        if (policy == SimAiPolicy::inference) {
            leave_out(input);
            input.compute = weight.compute = line.update = {};
        }
        for (WorkloadLine::Column* column : {&forward, &input}) {
            if (column->group != Parallelism::tp) continue;
            if (spans_all) {
                if (!header_.gives_tp) column->group = Parallelism::dp;
            } else if (policy == SimAiPolicy::data || policy == SimAiPolicy::dlrm) {
                leave_out(*column);
            } else if (!header_.gives_tp) {
                alone_ += std::size_t{moves_data(*column)};
            }
        }
    }

    /// Compares the blocks with each other, and with what the header says of them.
    void check_blocks() {
        const std::optional<LayerLayout> cut = LayerLayout::cut(workload_);
        if (workload_.layer_kinds && (!cut || cut->layer_starts.back() + 1 != cut->block.size())) {
            throw InputError(
                header_.origin, "its lines are not the blocks that ga, block_layers and layer_kinds describe",
                "correct them, or remove layer_kinds, block_layers, model_layers and end_parameters");
        }
        if (!cut) return;
        remark(cut->differing_lines,
               "its last block runs for every micro-batch, although the others differ from it in {}", "line");
        if (workload_.layers_per_stage != 0 && workload_.layers_per_stage != cut->layers()) {
            workload_.remarks.push_back(
                fmt::format("a block has {}, and SimAI's formula takes its vpp of {} for that count",
                            counted(cut->layers(), "layer"), workload_.layers_per_stage));
        }
    }

    LineReader lines_;
    TrainingWorkload workload_;
    SimAiHeader header_;
    std::size_t broadcasts_ = 0;
    std::size_t dependencies_ = 0;
    std::size_t unsent_ = 0;
    std::size_t alone_ = 0;
};

FormatMatch match_simai_workload(const FileStart& start) {
    return certain_if(!start.words.empty() && looks_like_simai_policy(start.words[0]));
}

FileDescription describe_simai_workload(const fs::path& path) {
    TrainingWorkload workload = read_simai_workload(path);
    const ParallelPlan& plan = workload.plan;
    if (plan.gpus % plan.least_gpus() != 0)
        workload.remarks.push_back(fmt::format("{} does not divide its {} GPUs", plan.misfit(), plan.gpus));
    const std::optional<LayerLayout> cut = LayerLayout::cut(workload);
    OperationCounts counts;
    OperationSizes sizes;
    const ByParallelism<std::uint32_t> group_sizes{plan.tp,          plan.dense_dp(), plan.ep,   plan.pp,
                                                   plan.expert_dp(), plan.cp,         plan.etp()};
    for (const WorkloadLine& line : workload.lines) {
        for (const WorkloadLine::Column& column : line.columns) {
            if (!moves_data(column)) continue;
            ++counts[*column.operation];
            sizes.add(*column.operation, column.size, group_sizes[index_of(column.group)]);
        }
    }
    FileDescription json{{"policy", workload.policy},
                         {"gpus", null_if_unset(plan.gpus)},
                         {"tp", plan.tp},
                         {"ep", plan.ep},
                         {"pp", plan.pp},
                         {"layers", workload.lines.size()},
                         {"runs_as", cut ? "micro-batches" : "one flat list"},
                         {"microbatches", cut ? cut->microbatches : 1},
                         {"layers_per_stage", cut ? FileDescription(cut->layers()) : FileDescription{}},
                         {"activation_bytes", workload.activation.count()},
                         {"collectives", describe_counts(counts)},
                         {"sizes", sizes.describe()},
                         {"compute_s", workload.compute_s()},
                         {"placeholder_times", workload.has_placeholder_times()},
                         {"warnings", workload.remarks}};
    if (workload.schedule) json["schedule"] = name_of(*workload.schedule);
    if (!workload.stage_layers.empty()) json["stage_layers"] = workload.stage_layers;
    if (!workload.compute_source.empty()) json["compute_times"] = workload.compute_source;
    return json;
}

}  // namespace

TrainingWorkload read_simai_workload(const fs::path& path) {
    return WorkloadReader{path}.read();
}

std::string simai_workload_text(const TrainingWorkload& workload) {
    std::string text = fmt::format("{}\n{}\n", simai_header_text(workload), workload.lines.size());
    for (const WorkloadLine& line : workload.lines) {
        text += line.name + "\t-1";
        for (const WorkloadLine::Column& column : line.columns) {
            std::string name = column.operation ? upper_case(name_of(*column.operation)) : "NONE";
            for (const auto& [suffix, group] : suffixes)
                name += column.operation && column.group == group ? suffix : "";
            text += fmt::format("\t{}\t{}\t{}", to_nanoseconds(column.compute), name, column.size.count());
        }
        text += fmt::format("\t{}\n", to_nanoseconds(line.update));
    }
    return text;
}

const FileFormat simai_workload_format{
    .name = "simai-workload",
    .title = "a SimAI workload",
    .match_start = match_simai_workload,
    .describe = describe_simai_workload,
    .read_size = [](const fs::path& path) { return WorkloadSize{.plan = read_simai_workload(path).plan}; },
    .job_kind = "training",
    .job_key = "workload"};

}  // namespace pcclab
