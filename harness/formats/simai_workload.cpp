#include "formats/simai_workload.hpp"

#include <fmt/core.h>

#include <map>

#include "formats/line_reader.hpp"
#include "workload/flow.hpp"

namespace pcclab {
namespace {

void read_header(LineReader& lines, TrainingWorkload& workload) {
    if (!lines.next() || !is_simai_policy(lines.fields()[0])) {
        lines.fail("this is not the header of a SimAI workload",
                   "start the file with a policy such as HYBRID_TRANSFORMER_FWD_IN_BCKWD");
    }
    workload.policy = upper_case(lines.fields()[0]);
    const std::map<std::string, std::uint32_t*> counts{{"MODEL_PARALLEL_NPU_GROUP:", &workload.plan.tp},
                                                       {"EP:", &workload.plan.ep},
                                                       {"EXPERT_PARALLEL_NPU_GROUP:", &workload.plan.ep},
                                                       {"PP:", &workload.plan.pp},
                                                       {"ALL_GPUS:", &workload.plan.gpus}};
    for (std::size_t field = 1; field < lines.fields().size(); ++field) {
        const std::string_view key = lines.fields()[field];
        if (const auto found = counts.find(upper_case(key)); found != counts.end()) {
            *found->second = static_cast<std::uint32_t>(
                lines.integer(++field, key.substr(0, key.size() - 1), 1, fabric::max_hosts));
        } else if (equal_ignoring_case(key, "checkpoints:") &&
                   lines.integer(++field, "checkpoints", 0, INT32_MAX) != 0) {
            workload.remarks.emplace_back("the recomputation that its checkpoints ask for is not simulated");
        }
    }
}

/// One of a line's three triples: compute time, collective, size.
TrainingWorkload::Phase read_phase(const LineReader& lines, std::size_t field, ParallelGroup plain_group,
                                   std::size_t& broadcasts) {
    TrainingWorkload::Phase phase{
        .compute = from_seconds(lines.number(field, "a compute time in ns", 0, 1e12) / 1e9),
        .group = plain_group,
        .size = Bytes{static_cast<std::int64_t>(
            lines.number(field + 2, "a size in bytes", 0, static_cast<double>(largest_transfer.count())))}};
    std::string name = upper_case(lines.fields()[field + 1]);
    if (name == "BROADCAST") ++broadcasts;
    if (name == "NONE" || name == "BROADCAST") return phase;

    for (const auto& [suffix, group] :
         {std::pair<std::string_view, ParallelGroup>{"_DP_EP", ParallelGroup::dp_ep},
          {"_EP", ParallelGroup::ep}}) {
        if (!name.ends_with(suffix)) continue;
        name.resize(name.size() - suffix.size());
        phase.group = group;
        break;
    }
    for (const Operation operation :
         {Operation::allreduce, Operation::allgather, Operation::reducescatter, Operation::alltoall}) {
        if (equal_ignoring_case(name, name_of(operation))) phase.operation = operation;
    }
    if (!phase.operation) {
        lines.fail(fmt::format("{} is not a collective", in_quotes(lines.fields()[field + 1])),
                   "write NONE, ALLREDUCE, ALLGATHER, REDUCESCATTER or ALLTOALL; the last four may end in "
                   "_EP or _DP_EP");
    }
    return phase;
}

}  // namespace

bool is_simai_policy(std::string_view word) {
    const std::string policy = upper_case(word);
    return policy.starts_with("HYBRID_") || policy == "MICRO" || policy == "DATA" || policy == "MODEL" ||
           policy == "DISTRIBUTED_INFERENCE";
}

TrainingWorkload read_simai_workload(const fs::path& path) {
    constexpr std::int64_t most_layers = 1'000'000;
    LineReader lines{path};
    TrainingWorkload workload;
    read_header(lines, workload);
    lines.next();
    lines.expect_fields(1, 1, "the number of layer lines");
    const std::int64_t count = lines.integer(0, "the layer count", 1, most_layers);

    std::size_t broadcasts = 0;
    for (std::int64_t row = 0; row < count; ++row) {
        lines.next_row(row, count, "layer lines");
        lines.expect_fields(12, 13, "name -1 ns COLLECTIVE bytes ns COLLECTIVE bytes ns COLLECTIVE bytes ns");
        workload.layers.push_back({read_phase(lines, 2, ParallelGroup::tp, broadcasts),
                                   read_phase(lines, 5, ParallelGroup::tp, broadcasts),
                                   read_phase(lines, 8, ParallelGroup::dp, broadcasts),
                                   from_seconds(lines.number(11, "the update time in ns", 0, 1e12) / 1e9)});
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

}  // namespace pcclab
