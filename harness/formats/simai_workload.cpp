#include "formats/simai_workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/operation_counts.hpp"
#include "formats/operation_sizes.hpp"
#include "formats/text/line_reader.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

constexpr std::int64_t most_lines = 1'000'000;

/// Whether a file's first word is one of SimAI's parallelism policies.
bool is_simai_policy(std::string_view word) {
    const std::string policy = upper_case(word);
    return policy.starts_with("HYBRID_") || policy == "MICRO" || policy == "DATA" || policy == "MODEL" ||
           policy == "DISTRIBUTED_INFERENCE";
}

/// Drops any fraction of a byte, as SimAI does.
Bytes read_size(const LineReader& lines, std::size_t field) {
    return Bytes{static_cast<std::int64_t>(
        lines.number(field, "a size in bytes", 0, static_cast<double>(largest_transfer.count())))};
}

/// Reads counts written as "4,4,3" or "4 4 3". Returns the last field that it took.
std::size_t read_stage_layers(const LineReader& lines, std::size_t field, TrainingWorkload& workload) {
    const auto& fields = lines.fields();
    for (; field + 1 < fields.size() &&
           fields[field + 1].find_first_not_of("0123456789,[]") == std::string_view::npos;
         ++field) {
        std::string list{fields[field + 1]};
        std::erase_if(list, [](char c) { return c == '[' || c == ']'; });
        for (const std::string& count : split(list, ',')) {
            if (count.empty()) continue;
            const double layers = parse_number(count).value_or(0);
            if (layers < 1 || layers > most_lines)
                lines.fail("a stage has " + in_quotes(count) + " layers", "give each at least one");
            workload.stage_layers.push_back(static_cast<std::uint32_t>(layers));
        }
    }
    if (workload.stage_layers.empty())
        lines.fail("stage_layers has no counts", "write, for example, stage_layers: 3,4,4,3");
    return field;
}

Schedule read_schedule(const LineReader& lines, std::size_t field) {
    std::string name{field < lines.fields().size() ? lines.fields()[field] : ""};
    std::ranges::replace(name, '_', '-');
    for (const Named<Schedule>& row : schedule_names) {
        if (equal_ignoring_case(name, row.name)) return row.value;
    }
    lines.fail(in_quotes(name) + " is not a pipeline schedule", suggest(name, names_in(schedule_names)));
}

void read_header(LineReader& lines, TrainingWorkload& workload) {
    if (!lines.next() || !is_simai_policy(lines.fields()[0])) {
        lines.fail("this is not the header of a SimAI workload",
                   "start the file with a policy such as HYBRID_TRANSFORMER_FWD_IN_BCKWD");
    }
    workload.policy = printable(upper_case(lines.fields()[0]));
    const std::map<std::string, std::uint32_t*> counts{{"MODEL_PARALLEL_NPU_GROUP", &workload.plan.tp},
                                                       {"EP", &workload.plan.ep},
                                                       {"EXPERT_PARALLEL_NPU_GROUP", &workload.plan.ep},
                                                       {"PP", &workload.plan.pp},
                                                       {"VPP", &workload.layers_per_stage},
                                                       {"GA", &workload.microbatches},
                                                       {"PP_CHUNKS", &workload.chunks},
                                                       {"ALL_GPUS", &workload.plan.gpus}};
    for (std::size_t field = 1; field < lines.fields().size(); ++field) {
        std::string_view name = lines.fields()[field];
        if (name.ends_with(':')) name.remove_suffix(1);
        const std::string key = upper_case(name);
        if (const auto found = counts.find(key); found != counts.end()) {
            *found->second = static_cast<std::uint32_t>(lines.integer(++field, name, 1, fabric::max_hosts));
        } else if (key == "PP_COMM") {
            workload.activation = read_size(lines, ++field);
        } else if (key == "PP_SCHEDULE") {
            workload.schedule = read_schedule(lines, ++field);
        } else if (key == "STAGE_LAYERS") {
            field = read_stage_layers(lines, field, workload);
        } else if (key == "OVERLAP_GRADIENTS") {
            workload.overlap_gradients = lines.integer(++field, name, 0, 1) == 1;
        } else if (key == "COMPUTE_TIMES" && field + 1 < lines.fields().size()) {
            workload.compute_source = printable(lines.fields()[++field]);
        } else if (key == "CHECKPOINTS" && lines.integer(++field, name, 0, INT32_MAX) != 0) {
            workload.remarks.emplace_back("the recomputation that its checkpoints ask for is not simulated");
        }
    }
}

/// A collective's name may end in one of these, which selects its group.
constexpr std::array<std::pair<std::string_view, Parallelism>, 2> suffixes{
    {{"_DP_EP", Parallelism::dp_ep}, {"_EP", Parallelism::ep}}};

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
                   "_EP or _DP_EP");
    }
    return column;
}

std::string header_text(const TrainingWorkload& workload) {
    const ParallelPlan& plan = workload.plan;
    std::string text = fmt::format(
        "{} model_parallel_NPU_group: {} ep: {} pp: {} vpp: {} ga: {} all_gpus: {} checkpoints: 0 "
        "checkpoint_initiates: 0 pp_comm: {}",
        workload.policy, plan.tp, plan.ep, plan.pp, workload.layers_per_stage, workload.microbatches,
        plan.gpus, workload.activation.count());
    // SimAI skips the keys that it does not know.
    if (workload.schedule) text += fmt::format(" pp_schedule: {}", name_of(*workload.schedule));
    if (workload.chunks > 1) text += fmt::format(" pp_chunks: {}", workload.chunks);
    for (const std::uint32_t& layers : workload.stage_layers) {
        text +=
            fmt::format("{}{}", &layers == workload.stage_layers.data() ? " stage_layers: " : ",", layers);
    }
    if (workload.overlap_gradients) text += " overlap_gradients: 1";
    if (!workload.compute_source.empty()) text += " compute_times: " + workload.compute_source;
    return text;
}

FormatMatch match_simai_workload(const FileStart& start) {
    return certain_if(!start.words.empty() && is_simai_policy(start.words[0]));
}

FileDescription describe_simai_workload(const fs::path& path) {
    const TrainingWorkload workload = read_simai_workload(path);
    const ParallelPlan& plan = workload.plan;
    const std::optional<LayerLayout> cut = LayerLayout::cut(workload);
    OperationCounts counts;
    OperationSizes sizes;
    const ByParallelism<std::uint32_t> group_sizes{plan.tp, plan.dp(), plan.ep};
    for (const WorkloadLine& line : workload.lines) {
        for (const WorkloadLine::Column& column : line.columns) {
            if (!column.operation || column.size == Bytes{}) continue;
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
    LineReader lines{path};
    TrainingWorkload workload;
    read_header(lines, workload);
    lines.next();
    lines.expect_fields(1, 1, "the number of layer lines");
    const std::int64_t count = lines.integer(0, "the layer count", 1, most_lines);

    std::size_t broadcasts = 0;
    for (std::int64_t row = 0; row < count; ++row) {
        lines.next_row(row, count, "layer lines");
        lines.expect_fields(12, 13, "name -1 ns COLLECTIVE bytes ns COLLECTIVE bytes ns COLLECTIVE bytes ns");
        workload.lines.push_back({std::string{lines.fields()[0]},
                                  {read_column(lines, 2, Parallelism::tp, broadcasts),
                                   read_column(lines, 5, Parallelism::tp, broadcasts),
                                   read_column(lines, 8, Parallelism::dp, broadcasts)},
                                  read_time(lines, 11)});
    }
    std::size_t surplus = 0;
    while (lines.next()) ++surplus;
    if (surplus != 0) {
        workload.remarks.push_back(
            fmt::format("{} past the {} that it counts will not run", counted(surplus, "line"), count));
    }
    if (broadcasts != 0) {
        workload.remarks.push_back(
            fmt::format("as in SimAI, its {} move no data", counted(broadcasts, "BROADCAST")));
    }
    return workload;
}

std::string simai_workload_text(const TrainingWorkload& workload) {
    std::string text = fmt::format("{}\n{}\n", header_text(workload), workload.lines.size());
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
