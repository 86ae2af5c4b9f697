#include "formats/aiob.hpp"

#include <nlohmann/json.hpp>

#include "formats/file_format.hpp"
#include "formats/text/line_reader.hpp"

namespace pcclab {
namespace {

/// Returns the total that a section adds to, or null for one that no line of a workload uses.
Time* total_for(ComputeTimes& times, const std::string& section) {
    if (section.find("ATTEN") != std::string::npos || section == "LAYERNORM") return &times.attention;
    if (section.find("MLP") != std::string::npos || section.find("MOE") != std::string::npos ||
        section == "LAYERNORM2")
        return &times.mlp;
    if (section == "EMB") return &times.embedding;
    return section == "PARAM_TIME" ? &times.optimizer : nullptr;
}

FileDescription describe_aiob_profile(const fs::path& path) {
    const ComputeTimes times = read_aiob_profile(path);
    return {{"embedding_us", to_microseconds(times.embedding)},
            {"attention_us", to_microseconds(times.attention)},
            {"mlp_us", to_microseconds(times.mlp)},
            {"optimizer_us", to_microseconds(times.optimizer)}};
}

}  // namespace

ComputeTimes read_aiob_profile(const fs::path& path) {
    LineReader lines{path};
    ComputeTimes times{.source = "aiob-profile"};
    std::string section;
    bool has_average = true;
    const auto check_section = [&] {
        if (!has_average)
            lines.fail("the section " + in_quotes(section) + " has no time_gpu_avg",
                       "give the whole profile");
    };
    while (lines.next()) {
        lines.split_cells(':');
        lines.expect_fields(2, 2, "time_gpu_avg: MICROSECONDS");
        const std::string key = upper_case(lines.fields()[0]);
        if (lines.fields()[1].empty() && !key.starts_with("TIME_GPU")) {
            check_section();
            section = key;
            has_average = false;
            continue;
        }
        const Time time =
            std::chrono::nanoseconds{std::llround(1000 * lines.number(1, "a time in microseconds", 0, 1e8))};
        has_average |= key == "TIME_GPU_AVG";
        Time* total = total_for(times, section);
        if (total == nullptr ||
            (key != "TIME_GPU_AVG" && (key != "TIME_GPU_MIN" || total != &times.optimizer)))
            continue;
        if ((*total += time) > 1000s)
            lines.fail("one part of a layer takes over 1000 s", "check that the times are microseconds");
    }
    check_section();
    if (times.attention == Time{} || times.mlp == Time{}) {
        lines.fail("the profile lacks the attention's or the MLP's times",
                   "give the whole file that AICB wrote with --aiob_enable");
    }
    times.experts = times.mlp;
    times.head = times.attention / 2;
    return times;
}

extern const FileFormat aiob_format{
    .name = "aiob-profile",
    .title = "an AIOB profile",
    .match_start =
        [](const FileStart& start) { return certain_if(start.heading.starts_with("TRAIN_ITER:")); },
    .describe = describe_aiob_profile};

}  // namespace pcclab
