#include "experiment/runner/exit_status.hpp"

#include <fmt/core.h>

#include <cassert>
#include <exception>

#include "results/staged_folder.hpp"
#include "results/stored_run.hpp"
#include "runtime/fault.hpp"
#include "system/output_file.hpp"

namespace pcclab {
namespace {

void add_failed_expectations(Conclusion& conclusion, const Json& summary, const std::string& prefix) {
    for (const Json& line : summary.value("expect", Json::array())) {
        if (line.value("passed", false)) continue;
        const bool too_low = line["value"].is_null() ? line["max"].is_null() : line["value"] < line["min"];
        conclusion.add("failed",
                       fmt::format("{}expected {} to be at {} {}, and it is {}", prefix,
                                   line.value("metric", ""), too_low ? "least" : "most",
                                   line[too_low ? "min" : "max"].dump(), line["value"].dump()),
                       exit_status::check_failed);
    }
}

void add_run(Conclusion& conclusion, const Json& summary, const std::string& prefix) {
    for (const Json& finding : summary.value("findings", Json::array())) {
        if (finding.value("kind", "").starts_with("firmware-"))
            conclusion.add("warning", prefix + finding.value("text", ""));
    }
    const std::string ending = summary.value("ending", "");
    if (ending == "firmware-fault") {
        conclusion.add("error", prefix + summary.value("message", ""), exit_status::firmware_fault);
    } else if (ending == "stalled") {
        conclusion.add("error", prefix + "the run stalled: " + summary.value("message", ""),
                       exit_status::stalled);
    } else if (ending == "interrupted") {
        conclusion.add("interrupted", prefix + "what was recorded is saved", exit_status::interrupted);
    } else {
        add_failed_expectations(conclusion, summary, prefix);
    }
}

}  // namespace

void Conclusion::add(std::string kind, std::string text, int at_least) {
    messages.push_back({std::move(kind), std::move(text)});
    status = std::max(status, at_least);
}

Conclusion& Conclusion::add(const Conclusion& other) {
    messages.insert(messages.end(), other.messages.begin(), other.messages.end());
    status = std::max(status, other.status);
    return *this;
}

void Conclusion::add_if_moved(const fs::path& asked, const fs::path& saved) {
    if (const auto reason = StagedFolder::why_moved(asked, saved))
        add("error", *reason, exit_status::bad_input);
}

void Conclusion::write_output(const fs::path& path, std::string_view content) {
    if (path.empty()) return;
    try {
        const fs::path place = write_output_or_beside(path, content);
        if (place == path) return;
        add("error",
            fmt::format("{}: this file is not as pcclab wrote it; the new one is saved as {}", path.string(),
                        place.string()),
            exit_status::bad_input);
    } catch (const std::runtime_error&) {
        add("error", current_error().message, exit_status::bad_input);
    }
}

Conclusion conclude(std::span<const StoredRun> runs) {
    Conclusion conclusion;
    for (const StoredRun& run : runs)
        add_run(conclusion, run.summary, runs.size() == 1 ? "" : run.label + ": ");
    return conclusion;
}

CommandError current_error() {
    assert(std::current_exception() && "an exception is being handled");
    try {
        throw;
    } catch (const InputError& error) {
        return {exit_status::bad_input, error.what()};
    } catch (const cores::FirmwareFault& fault) {
        return {exit_status::firmware_fault, fault.what()};
    } catch (const fs::filesystem_error& error) {
        return {exit_status::bad_input, fmt::format("{}: {}; check the path and its permissions",
                                                    error.path1().string(), error.code().message())};
    } catch (const Json::exception& error) {
        return {exit_status::bad_input,
                fmt::format("a stored result is damaged ({}); run its scenario again", error.what())};
    } catch (const std::bad_alloc&) {
        return {exit_status::bad_input, "this needs more memory than there is; make the scenario smaller"};
    } catch (const std::exception& error) {
        return {exit_status::internal_error, fmt::format("{}; this is a fault in pcclab", error.what())};
    }
}

}  // namespace pcclab
