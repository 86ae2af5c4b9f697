#include "formats/simai/aiob.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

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

class ProfileReader {
public:
    explicit ProfileReader(const fs::path& path) : lines_(path, 1_MiB) {}

    ComputeTimes read() {
        while (lines_.next()) {
            const std::string_view text = lines_.line().substr(0, lines_.line().find('#'));
            const std::size_t colon = text.find(':');
            if (colon == std::string_view::npos)
                lines_.fail("this is not a key and its value", "write `time_gpu_avg: MICROSECONDS`");
            const std::string name{trim(text.substr(0, colon))};
            lines_.split(text.substr(colon + 1));
            if (lines_.fields().size() > 1)
                lines_.fail(in_quotes(name) + " has several values", "write one number of microseconds");
            read_entry(name, upper_case(name));
        }
        end_section();
        if (times_.attention == Time{} || times_.mlp == Time{}) {
            lines_.fail("the profile lacks the attention's or the MLP's times",
                        "give the whole file that AICB wrote with --aiob_enable");
        }
        for (const char* name : {"Emb", "param_time"}) {
            if (!sections_.contains(upper_case(name)))
                times_.remarks.push_back(fmt::format("the profile has no {}, which takes no time", name));
        }
        if (!unused_.empty()) {
            constexpr std::size_t most_named = 20;
            unused_.resize(std::min(unused_.size(), most_named));
            times_.remarks.push_back(
                fmt::format("as in AICB, the profile's times for {} are not used, and the output head takes "
                            "half of the attention's",
                            join(unused_, ", ")));
        }
        times_.local_attention = times_.attention;
        times_.experts = times_.mlp;
        times_.head = times_.attention / 2;
        return std::move(times_);
    }

private:
    void read_entry(const std::string& name, const std::string& key) {
        if (key == "TRAIN_ITER") {
            lines_.integer(0, name, 0, INT32_MAX);
        } else if (lines_.fields().empty() && !key.starts_with("TIME_GPU")) {
            end_section();
            section_ = name;
            section_origin_ = lines_.origin();
            if (!sections_.insert(key).second)
                lines_.fail("the section " + in_quotes(name) + " comes twice",
                            "give one profile, with each section once");
        } else if (key != "TIME_GPU_MAX" && key != "TIME_GPU_MIN" && key != "TIME_GPU_AVG") {
            lines_.fail(in_quotes(name) + " is not a key of a profile",
                        suggest(name, {"time_gpu_max", "time_gpu_min", "time_gpu_avg"}));
        } else {
            const Time time = std::chrono::nanoseconds{
                std::llround(1000 * lines_.number(0, "a time in microseconds", 0, 1e8))};
            if (!section_ || !own_.emplace(key, time).second)
                lines_.fail(in_quotes(name) + " has no section of its own",
                            "put a line such as `atten_qkv:` above it");
        }
    }

    Time need(std::string_view key) const {
        const auto found = own_.find(upper_case(key));
        if (found == own_.end())
            throw InputError(section_origin_,
                             fmt::format("the section {} has no {}", in_quotes(*section_), key),
                             "give the whole profile");
        return found->second;
    }

    void end_section() {
        if (!section_) return;
        const Time mean = need("time_gpu_avg");
        Time* total = total_for(times_, upper_case(*section_));
        // AICB takes the optimiser's least time for a forward pass, and its mean for a backward one.
        const Time time = total == &times_.optimizer ? need("time_gpu_min") + mean : mean;
        if (mean < own_.try_emplace("TIME_GPU_MIN", mean).first->second ||
            mean > own_.try_emplace("TIME_GPU_MAX", mean).first->second)
            times_.remarks.push_back(
                fmt::format("the mean of the profile's {} is not between its least and greatest times",
                            in_quotes(*section_)));
        own_.clear();
        if (total == nullptr) return unused_.push_back(in_quotes(*section_));
        if ((*total += time) > 1000s)
            throw InputError(section_origin_, "one part of a layer takes over 1000 s",
                             "check that the times are microseconds");
    }

    LineReader lines_;
    ComputeTimes times_{.source = "aiob-profile"};
    std::set<std::string> sections_;
    std::vector<std::string> unused_;
    /// The section that is being read, and its times so far.
    std::optional<std::string> section_;
    Origin section_origin_;
    std::map<std::string, Time> own_;
};

FileDescription describe_aiob_profile(const fs::path& path) {
    const ComputeTimes times = read_aiob_profile(path);
    return {{"embedding_us", to_microseconds(times.embedding)},
            {"attention_us", to_microseconds(times.attention)},
            {"mlp_us", to_microseconds(times.mlp)},
            {"optimizer_us", to_microseconds(times.optimizer)},
            {"warnings", times.remarks}};
}

}  // namespace

ComputeTimes read_aiob_profile(const fs::path& path) {
    return ProfileReader{path}.read();
}

extern const FileFormat aiob_format{
    .name = "aiob-profile",
    .title = "an AIOB profile",
    .match_start =
        [](const FileStart& start) { return certain_if(start.heading.starts_with("TRAIN_ITER:")); },
    .describe = describe_aiob_profile};

}  // namespace pcclab
