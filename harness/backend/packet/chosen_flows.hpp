// Applies --flow to the handlers and packets of a run, for the tools that watch it.
#pragma once

#include <set>
#include <tuple>

#include "link/packet.hpp"
#include "runtime/event.hpp"
#include "runtime/services.hpp"
#include "scenario/selection.hpp"

namespace pcclab {

class Deployment;

/// A text is a flow's number on its NIC, its tag, or what FlowSelection takes. A flow is chosen if any text
/// names it. QPs open as a run goes on, so this reads the servers' lists of them, and needs the run to keep
/// to one thread.
class ChosenFlows {
public:
    /// A replay has no `deployment`, and knows only numbers and tags. Throws InputError.
    explicit ChosenFlows(std::span<const std::string> texts, const Deployment* deployment = nullptr);

    /// Whether the text is a flow's number on its NIC.
    static bool is_number(const std::string& text);

    bool has_handler(const cores::NicState& nic, const cores::Event& event);
    /// A flow's packets include the ACKs, CNPs and replies that come back to it. No number matches a packet.
    bool has_packet(const fabric::Packet& packet);

    /// Returns a warning for each text that no `thing`, such as "handler", has matched.
    std::vector<std::string> unmatched(std::string_view thing) const;

private:
    using QpIdentity = std::tuple<fabric::Endpoint, fabric::Endpoint, std::uint64_t>;

    struct Text {
        std::string words;
        /// One of these three is given.
        std::optional<std::uint32_t> number;
        std::optional<std::uint32_t> tag;
        FlowSelection selection;
        /// What the selection has matched among the QPs so far. Each tag comes with its server.
        std::set<std::pair<std::uint32_t, std::uint32_t>> tags;
        std::set<QpIdentity> qps;
        bool has_matched = false;
    };

    /// Takes in the QPs that this host's server has opened since the last call, and returns that server.
    std::uint32_t read_new_qps(HostId host);
    template <class Matches>
    bool any_text(Matches matches);

    const Deployment* deployment_;
    std::vector<Text> texts_;
    /// For each server, this counts the QPs that have been read.
    std::vector<std::size_t> qps_read_;
};

}  // namespace pcclab
