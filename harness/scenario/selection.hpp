// The words by which people choose flows and ports, in a scenario and on the command line.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nic/qp_spec.hpp"
#include "scenario/scenario.hpp"
#include "support/error.hpp"

namespace pcclab {

/// What a flow can be chosen by. The hosts are numbered as in flows.csv, and a flow on NVLink has no tag.
struct FlowIdentity {
    std::uint32_t job;
    HostId from;
    HostId to;
    std::optional<std::uint32_t> tag;
    /// This is the `id` of flows.csv.
    std::uint32_t id = 0;
};

std::uint32_t flow_tag_of(const Scenario& scenario, const fabric::QpSpec& spec);
/// Writes a tag as it is typed, such as 0x001a2b3c.
std::string tag_text(std::uint32_t tag);

/// Each text has conditions, joined by commas, that a flow must all meet: `3:7`, `3:*`, `job=NAME` or
/// `tag=0x1a2b3c4d`. A flow is chosen if it meets any text, and with no text every flow is.
class FlowSelection {
public:
    FlowSelection() = default;
    /// Throws InputError for a word that means nothing, or that names no host or job of the scenario.
    FlowSelection(std::span<const std::string> texts, const Scenario& scenario, const Origin& origin);

    bool is_given() const { return !choices_.empty(); }
    bool matches(const FlowIdentity& flow) const;
    /// Narrows every text to one job's flows.
    void keep_to_job(std::uint32_t job);

    struct Choice {
        std::optional<std::uint32_t> job;
        std::optional<HostId> from;
        std::optional<HostId> to;
        std::optional<std::uint32_t> tag;
        /// No text gives an id. It is for a choice that is made from a result.
        std::optional<std::uint32_t> id;
    };
    explicit FlowSelection(std::vector<Choice> choices) : choices_(std::move(choices)) {}
    const std::vector<Choice>& choices() const { return choices_; }

private:
    std::vector<Choice> choices_;
};

/// Returns the index of the job with this name. Throws InputError, which gives the nearest name.
std::uint32_t job_named(const std::string& name, const Scenario& scenario, const Origin& origin);

/// Returns the one port of `switch:9:2`, `9:2` or "switch 9 port 2 (to host 1)", and all the node's ports for
/// `switch:9` or "host 8". Throws InputError.
std::vector<fabric::PortId> ports_named(const std::string& text, const fabric::Wiring& wiring,
                                        const Origin& origin);
/// Writes a port as `9:2`, with its node's id first.
std::string short_name_of(fabric::PortId port, const fabric::Wiring& wiring);

/// The flows and ports that a report plots. What is empty is left to the run.
struct PlotChoice {
    FlowSelection flows;
    std::vector<fabric::PortId> ports;
};

}  // namespace pcclab
