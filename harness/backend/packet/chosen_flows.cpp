#include "backend/packet/chosen_flows.hpp"

#include <fmt/core.h>

#include <charconv>

#include "backend/packet/deployment.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

std::optional<std::uint32_t> number_after(std::string_view prefix, std::string_view text, int base) {
    if (!text.starts_with(prefix)) return std::nullopt;
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(text.begin() + prefix.size(), text.end(), value, base);
    return error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

}  // namespace

ChosenFlows::ChosenFlows(std::span<const std::string> texts, const Deployment* deployment)
    : deployment_(deployment), qps_read_(deployment != nullptr ? deployment->nodes().size() : 0) {
    const Origin origin{"--flow"};
    for (const std::string& words : texts) {
        // A tag by itself needs no list of QPs, so it also names the flows that carry clear-to-sends.
        Text& text =
            texts_.emplace_back(Text{words, number_after("", words, 10),
                                     number_after(words.starts_with('t') ? "tag=0x" : "0x", words, 16)});
        if (text.number || text.tag) continue;
        if (deployment == nullptr) {
            throw InputError(origin,
                             in_quotes(words) + " names no flow of a recording, which has no ends or jobs",
                             "write the flow's number on its NIC, from 0, or its tag, such as 0x43fab099");
        }
        text.selection = {{&words, 1}, deployment->scenario(), origin};
    }
}

bool ChosenFlows::is_number(const std::string& text) {
    return number_after("", text, 10).has_value();
}

std::uint32_t ChosenFlows::read_new_qps(HostId host) {
    if (deployment_ == nullptr) return 0;
    const Scenario& scenario = deployment_->scenario();
    const std::uint32_t server = scenario.topology().server_of(host);
    const std::vector<PacketTransport::SendQp>& qps = deployment_->nodes()[server].transport.send_qps();
    for (std::size_t& next = qps_read_[server]; next < qps.size(); ++next) {
        const PacketTransport::SendQp& qp = qps[next];
        if (!qp.spec) continue;
        const std::uint32_t tag = flow_tag_of(scenario, *qp.spec);
        for (Text& text : texts_) {
            if (!text.selection.is_given() ||
                !text.selection.matches({qp.connection.job, qp.connection.from, qp.connection.to, tag}))
                continue;
            text.tags.emplace(server, tag);
            text.qps.emplace(qp.spec->ends.source, qp.spec->ends.destination, qp.spec->label.bits());
        }
    }
    return server;
}

/// Every text is tried, so that each knows whether it has ever matched.
template <class Matches>
bool ChosenFlows::any_text(Matches matches) {
    bool is_chosen = false;
    for (Text& text : texts_) {
        if (matches(text)) is_chosen = text.has_matched = true;
    }
    return is_chosen;
}

bool ChosenFlows::has_handler(const cores::NicState& nic, const cores::Event& event) {
    const std::uint32_t server = read_new_qps(nic.host);
    return any_text([&](const Text& text) {
        return text.number == nic.flow || text.tag == event.flow_tag ||
               text.tags.contains({server, event.flow_tag});
    });
}

bool ChosenFlows::has_packet(const fabric::Packet& packet) {
    fabric::QpSpec spec{packet.ends(), packet.label()};
    if (!is_request(packet.kind)) std::swap(spec.ends.source, spec.ends.destination);
    const Scenario& scenario = deployment_->scenario();
    read_new_qps(scenario.wiring->node_of(spec.ends.source));
    return any_text([&, tag = flow_tag_of(scenario, spec)](const Text& text) {
        return text.tag == tag ||
               text.qps.contains({spec.ends.source, spec.ends.destination, spec.label.bits()});
    });
}

std::vector<std::string> ChosenFlows::unmatched(std::string_view thing) const {
    std::vector<std::string> warnings;
    for (const Text& text : texts_) {
        if (!text.has_matched)
            warnings.push_back(fmt::format("--flow {} matched no {}", in_quotes(text.words), thing));
    }
    return warnings;
}

}  // namespace pcclab
