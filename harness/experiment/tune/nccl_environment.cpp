#include "experiment/tune/nccl_environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "backend/testbed/common/qp_attributes.hpp"
#include "scenario/setting_lookup.hpp"
#include "support/text.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// A variable's value is empty where NCCL is to choose, and is missing if NCCL has no such value.
using VariableValue = std::optional<std::string>;

VariableValue as_it_is(const std::string& text) {
    return text;
}

VariableValue one_if_true(const std::string& text) {
    return text == "true" ? "1" : "0";
}

VariableValue one_if_false(const std::string& text) {
    return text == "true" ? "0" : "1";
}

VariableValue unless_zero(const std::string& text) {
    return text == "0" ? "" : text;
}

VariableValue in_nccl_spelling(const std::string& text) {
    if (text == "auto") return "";
    std::string bare = text;
    std::erase(bare, '-');
    for (const char* name : {"Ring", "Tree", "NVLS", "NVLSTree", "PAT", "Simple", "LL", "LL128"}) {
        if (equal_ignoring_case(name, bare)) return name;
    }
    return std::nullopt;
}

VariableValue as_ack_exponent(const std::string& text) {
    return std::to_string(nearest_ack_exponent(parse_quantity<Time>(text).value()));
}

VariableValue as_retry_count(const std::string& text) {
    return parse_number(text) <= most_qp_retries ? VariableValue{text} : std::nullopt;
}

struct NcclVariable {
    /// A key without a dot is a job's.
    std::string_view key;
    const char* name;
    VariableValue (*value_of)(const std::string& text);
};

constexpr auto nccl_variable_table = std::to_array<NcclVariable>({
    {"algorithm", "NCCL_ALGO", in_nccl_spelling},
    {"protocol", "NCCL_PROTO", in_nccl_spelling},
    {"channels", "NCCL_MIN_NCHANNELS", unless_zero},
    {"channels", "NCCL_MAX_NCHANNELS", unless_zero},
    {"qps", "NCCL_IB_QPS_PER_CONNECTION", as_it_is},
    {"split_data_on_qps", "NCCL_IB_SPLIT_DATA_ON_QPS", one_if_true},
    {"pxn", "NCCL_PXN_DISABLE", one_if_false},
    {"nic.timeout", "NCCL_IB_TIMEOUT", as_ack_exponent},
    {"nic.retries", "NCCL_IB_RETRY_CNT", as_retry_count},
});

class NcclTranslator {
public:
    NcclTranslator(const Scenario& scenario, std::span<const std::string> tuned)
        : scenario_(scenario), tuned_(tuned) {}

    /// The scenario's own variables come first, since a key that is given wins over them in a run too.
    std::vector<std::string> lines_of(const JobHeader& job) {
        std::map<std::string, std::string> variables{
            {"NCCL_IB_SL", std::to_string(job.priority)},
            {"NCCL_IB_TC", std::to_string(traffic_class_of(job.priority))}};
        if (const Value* own = find_setting(scenario_, "nccl")) {
            for (const Value& variable : own->children) {
                const std::string key = "nccl." + variable.key;
                if (variable.key != "version" && matters(key))
                    variables[variable.key] = setting_text(scenario_, key);
            }
        }
        for (const NcclVariable& row : nccl_variable_table) {
            const bool is_of_job = row.key.find('.') == std::string_view::npos;
            const std::string key =
                is_of_job ? fmt::format("job.{}.{}", job.index, row.key) : std::string{row.key};
            if (matters(key)) variables[row.name] = translate(row, key);
        }
        // In a job of sends and receives, `channels` counts those to each peer.
        if (const OperationRow* operation = row_named(operation_names, job.kind);
            operation != nullptr && operation->direct && matters(fmt::format("job.{}.channels", job.index))) {
            variables["NCCL_NCHANNELS_PER_NET_PEER"] = std::exchange(variables["NCCL_MIN_NCHANNELS"], {});
            variables.erase("NCCL_MAX_NCHANNELS");
        }
        // NCCL has trees only for AllReduce, and fails any other collective that is held to them.
        if (std::string& algorithm = variables["NCCL_ALGO"];
            job.kind != "allreduce" && (algorithm == "Tree" || algorithm == "NVLSTree"))
            algorithm.insert(0, "allreduce:");
        std::vector<std::string> lines;
        for (const auto& [name, value] : variables) {
            if (!value.empty()) lines.push_back(fmt::format("{}={}", name, value));
        }
        return lines;
    }

    std::vector<std::string> caveats;

private:
    bool matters(const std::string& key) const {
        const Value* value = find_setting(scenario_, key);
        const auto names_it = [&](const std::string& other) {
            return find_setting(scenario_, other) == value;
        };
        return value != nullptr && (!value->is_default || std::ranges::any_of(tuned_, names_it));
    }

    std::string translate(const NcclVariable& row, const std::string& key) {
        const std::string text = setting_text(scenario_, key);
        const VariableValue value = row.value_of(text);
        if (!value) {
            warn(
                fmt::format("{} is {}, which {} cannot be, so nccl.conf leaves it out", key, text, row.name));
        } else if (const Time timeout = scenario_.fabric.nic.timeout;
                   key == "nic.timeout" && !is_ack_timeout(timeout)) {
            warn(fmt::format("nic.timeout is {}, and the nearest that {} gives is {}", text, row.name,
                             rounded_text(ack_timeout_of(nearest_ack_exponent(timeout)))));
        }
        return value.value_or("");
    }

    void warn(std::string caveat) {
        if (std::ranges::count(caveats, caveat) == 0) caveats.push_back(std::move(caveat));
    }

    const Scenario& scenario_;
    std::span<const std::string> tuned_;
};

}  // namespace

NcclEnvironment nccl_environment(const Scenario& scenario, std::span<const std::string> tuned) {
    // A scenario of plain flows may stand for a job's traffic, so its first job then serves.
    std::vector<JobHeader> jobs;
    for (const auto& job : scenario.jobs) {
        if (job->collective_set() != nullptr) jobs.push_back(job->header());
    }
    if (jobs.empty() && !scenario.jobs.empty()) jobs.push_back(scenario.jobs[0]->header());

    NcclTranslator translator{scenario, tuned};
    std::vector<std::string> first;
    std::vector<std::string> comments;
    for (const JobHeader& job : jobs) {
        const std::vector<std::string> own = translator.lines_of(job);
        if (first.empty()) first = own;
        if (own == first) continue;
        comments.push_back(fmt::format("# For job {}, in place of those:", job.index));
        for (const std::string& line : own) comments.push_back("# " + line);
    }
    first.insert(first.end(), comments.begin(), comments.end());
    return {std::move(first), std::move(translator.caveats)};
}

bool is_set_through_nccl(std::string_view key) {
    return std::ranges::count(nccl_variable_table, key, &NcclVariable::key) != 0;
}

}  // namespace pcclab
