#include "cli/inspect/workload_descriptions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/aiob.hpp"
#include "formats/busbw.hpp"
#include "formats/line_reader.hpp"
#include "formats/model_config.hpp"
#include "formats/nccl_tests.hpp"
#include "formats/simai_workload.hpp"
#include "formats/traces/readers.hpp"
#include "results/figures.hpp"

namespace pcclab {
namespace {

/// Counts by operation.
class Census {
public:
    void add(Operation operation) { ++counts_[static_cast<std::size_t>(operation)]; }
    Json json() const {
        Json json = Json::object();
        for (std::size_t i = 0; i < counts_.size(); ++i) {
            if (counts_[i] != 0) json[std::string{operation_names[i]}] = counts_[i];
        }
        return json;
    }

private:
    std::array<std::size_t, operation_names.size()> counts_{};
};

Json describe_simai(const fs::path& path) {
    const TrainingWorkload workload = read_simai_workload(path);
    const ParallelPlan& plan = workload.plan;
    const std::optional<LayerLayout> cut = LayerLayout::cut(workload);
    Census census;
    for (const WorkloadLine& line : workload.lines) {
        for (const WorkloadLine::Column& column : line.columns) {
            if (column.operation && column.size != Bytes{}) census.add(*column.operation);
        }
    }
    Json json{{"format", "simai-workload"},
              {"policy", workload.policy},
              {"gpus", if_known(plan.gpus != 0, plan.gpus)},
              {"tp", plan.tp},
              {"ep", plan.ep},
              {"pp", plan.pp},
              {"layers", workload.lines.size()},
              {"runs_as", cut ? "micro-batches" : "one flat list"},
              {"microbatches", cut ? cut->microbatches : 1},
              {"layers_per_stage", cut ? Json(cut->layers()) : Json{}},
              {"activation_bytes", workload.activation.count()},
              {"collectives", census.json()},
              {"compute_s", workload.compute_s()},
              {"placeholder_times", workload.has_placeholder_times()},
              {"warnings", workload.remarks}};
    if (workload.schedule) json["schedule"] = schedule_names[static_cast<std::size_t>(*workload.schedule)];
    if (!workload.stage_layers.empty()) json["stage_layers"] = workload.stage_layers;
    if (!workload.compute_source.empty()) json["compute_times"] = workload.compute_source;
    return json;
}

Json describe_capture(const fs::path& path) {
    constexpr std::array names{"aicb-csv", "nccl-log", "kineto", "flight-recorder", "chakra", "pcclab-trace"};
    const TraceInput capture = read_capture(path);
    Census census;
    double bytes = 0;
    double compute_s = 0;
    for (const Script& script : capture.trace.scripts) {
        double own_s = 0;
        for (const TraceEvent& event : script.events) {
            if (event.kind == TraceEvent::Kind::compute) own_s += to_seconds(event.duration);
            if (event.kind < TraceEvent::Kind::collective || event.kind == TraceEvent::Kind::receive)
                continue;
            census.add(event.operation);
            bytes += static_cast<double>(event.size.count());
        }
        compute_s = std::max(compute_s, own_s);
    }
    Json json{{"format", names.at(static_cast<std::size_t>(capture.format) -
                                  static_cast<std::size_t>(Format::aicb_csv))},
              {"ranks", if_known(capture.world > 1, capture.world)},
              {"programs", capture.trace.scripts.size()},
              {"operations", census.json()},
              {"bytes", bytes},
              {"compute_s", compute_s},
              {"replayable", !capture.refusal},
              {"warnings", capture.trace.remarks}};
    if (capture.refusal) json["cannot_run"] = capture.refusal->what();
    return json;
}

Json describe_nccl_tests(const fs::path& path) {
    const NcclTestsOutput output = read_nccl_tests(path);
    const auto [smallest, largest] = std::ranges::minmax(output.rows, {}, &NcclTestsOutput::Row::size);
    return {{"format", "nccl-tests"},
            {"operation", output.operation ? Json(name_of(*output.operation)) : Json{}},
            {"ranks", if_known(output.ranks != 0, output.ranks)},
            {"gpus_per_server", if_known(output.gpus_per_server != 0, output.gpus_per_server)},
            {"gpu", if_known(!output.gpu.empty(), output.gpu)},
            {"sizes", output.rows.size()},
            {"min_bytes", smallest.size.count()},
            {"max_bytes", largest.size.count()},
            {"time_at_max_us", to_microseconds(largest.time)},
            {"warnings", output.remarks}};
}

Json describe_busbw(const fs::path& path) {
    Json json{{"format", "simai-busbw"}};
    for (const auto& [key, rate] : read_busbw(path).rates)
        json["busbw_GBps"][fmt::format("{} {}", name_of(key.first), name_of(key.second))] = rate.gbps() / 8;
    return json;
}

Json describe_end_to_end(const fs::path& path) {
    LineReader lines{path};
    Json json{{"format", "simai-endtoend"}, {"layers", 0}};
    std::vector<std::string> headings;
    while (lines.next_line()) {
        lines.split(lines.line(), ',');
        const auto& fields = lines.fields();
        if (equal_ignoring_case(fields[0], "File name")) {
            headings.assign(fields.begin(), fields.end());
        } else if (!headings.empty() && fields.size() > 1) {
            lines.expect_fields(headings.size(), headings.size(), "a cell under each heading");
            for (std::size_t i = 1; i < fields.size(); ++i)
                json["times_us"][printable(headings[i])] =
                    or_null(parse_number(fields[i].substr(0, fields[i].find(' '))));
            headings.clear();
        } else if (fields.size() >= 17 && parse_number(fields[2]) && !equal_ignoring_case(fields[0], "SUM")) {
            json["layers"] = json.value("layers", 0) + 1;
        }
    }
    return json;
}

}  // namespace

Json describe_workload_file(const fs::path& path, Format format) {
    switch (format) {
    case Format::simai_workload:
        return describe_simai(path);
    case Format::bus_bandwidths:
        return describe_busbw(path);
    case Format::end_to_end:
        return describe_end_to_end(path);
    case Format::nccl_tests:
        return describe_nccl_tests(path);
    case Format::aiob_profile: {
        const ComputeTimes times = read_aiob_profile(path);
        return {{"format", "aiob-profile"},
                {"embedding_us", to_microseconds(times.embedding)},
                {"attention_us", to_microseconds(times.attention)},
                {"mlp_us", to_microseconds(times.mlp)},
                {"optimizer_us", to_microseconds(times.optimizer)}};
    }
    case Format::model_config: {
        const Model model = read_model_config(path);
        return {{"format", "model-config"},        {"name", model.name},   {"layers", model.layers},
                {"hidden", model.hidden},          {"heads", model.heads}, {"experts", model.experts},
                {"parameters", model.parameters()}};
    }
    default:
        return describe_capture(path);
    }
}

}  // namespace pcclab
