#include "observe/capture/capture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>

#include "backend/packet/chosen_flows.hpp"
#include "backend/packet/deployment.hpp"
#include "document/section.hpp"
#include "observe/capture/frames.hpp"
#include "results/run_record.hpp"
#include "scenario/selection.hpp"
#include "support/text.hpp"

namespace pcclab {
namespace {

using namespace fabric;

constexpr Bytes largest_captures = 1_GB;

struct CapturedFrame {
    Time time;
    Packet packet;
    FrameHop hop;
    /// For a pause frame, these are the priorities that the one before it paused.
    PriorityMask paused_before;
};

/// Watches one direction of a link, and keeps the first frames from a given time on.
class LinkTap final : public Tap {
public:
    /// A frame passes the capturing port `delay` after it leaves its sender. With no `flows`, all are kept.
    LinkTap(FrameHop hop, Time delay, Time from, std::size_t most, ChosenFlows* flows)
        : hop_(hop), delay_(delay), from_(from), most_(most), flows_(flows) {}

    void on_send(Time start, const Packet& packet) override {
        // Ethernet has no credits.
        if (packet.kind != PacketKind::credit && start + delay_ >= from_ && captured_.size() < most_ &&
            (flows_ == nullptr || packet.is_link_frame() || flows_->has_packet(packet))) {
            captured_.push_back({start + delay_, packet, hop_, paused_});
        }
        if (packet.kind == PacketKind::pause) paused_ = static_cast<PriorityMask>(packet.extra);
    }
    /// A run that starts from a checkpoint may have pauses under way.
    void attach_to(Port& port) {
        port.set_tap(*this);
        paused_ = port.storming() ? all_data_priorities : port.asked_pauses();
    }
    const std::vector<CapturedFrame>& captured() const { return captured_; }

private:
    FrameHop hop_;
    Time delay_;
    Time from_;
    std::size_t most_;
    ChosenFlows* flows_;
    PriorityMask paused_ = 0;
    std::vector<CapturedFrame> captured_;
};

/// A packet says only whether it ends a message. Where messages start, and how long they are, is worked out
/// from the ends that were captured.
class MessageBounds {
public:
    MessageBounds(std::span<const CapturedFrame> frames, const NicSettings& nic) : nic_(nic) {
        for (const CapturedFrame& frame : frames) {
            const Packet& packet = frame.packet;
            if (packet.kind != PacketKind::data) continue;
            Qp& qp = qps_[{packet.ends().source, qp_number(packet)}];
            qp.highest_psn = std::max(qp.highest_psn, packet.psn);
            if (packet.has(packet_flag::ends_message))
                qp.ends.emplace_back(packet.psn, packet.size() - nic.header);
        }
        for (auto& [key, qp] : qps_) {
            std::ranges::sort(qp.ends);
            qp.ends.erase(std::unique(qp.ends.begin(), qp.ends.end()), qp.ends.end());
        }
    }

    void describe(const Packet& packet, RoceDetails& details) const {
        const bool is_data = packet.kind == PacketKind::data;
        const auto found =
            qps_.find({is_data ? packet.ends().source : packet.ends().destination, qp_number(packet)});
        if (found == qps_.end()) return;
        const auto& [ends, highest_psn] = found->second;
        const auto next = std::ranges::lower_bound(ends, packet.psn, {}, &End::first);
        details.messages_ended = static_cast<std::uint32_t>(next - ends.begin());
        if (!is_data) return;
        details.payload = packet.size() - nic_.header;
        details.starts_message =
            packet.psn == 0 || (next != ends.begin() && std::prev(next)->first == packet.psn - 1);
        const End end = next != ends.end() ? *next : End{highest_psn + 1, nic_.mtu};
        details.message = nic_.mtu * (end.first - packet.psn) + end.second;
    }

private:
    /// The PSN and payload of a message's last packet.
    using End = std::pair<std::uint32_t, Bytes>;
    struct Qp {
        std::vector<End> ends;
        std::uint32_t highest_psn = 0;
    };

    const NicSettings& nic_;
    std::map<std::pair<Endpoint, std::uint32_t>, Qp> qps_;
};

/// 10.0.0.8 is host 8, and 10.32.0.8 its second port.
std::uint32_t ip_of(const Wiring& wiring, Endpoint endpoint) {
    constexpr int host_bits = 21;
    const NodeId host = wiring.node_of(endpoint);
    return 10U << 24 | (endpoint - wiring.first_port(host)) << host_bits |
           wiring.topology().id_of(host) % (1U << host_bits);
}

/// Appends words in the host's byte order, which a reader tells by the magic number.
template <class... Words>
void put_words(std::string& file, Words... words) {
    const std::array all{static_cast<std::uint32_t>(words)...};
    file.append(reinterpret_cast<const char*>(all.data()), sizeof all);
}

struct CapturePlan {
    /// This maps one end of each link to its file's name.
    std::map<PortId, std::string> ports;
    Time from;
    std::size_t frames;
    std::size_t bytes;
    std::vector<std::string> flows;
    std::function<void(const std::string&)> warn;
};

class Capture final : public Instrument {
public:
    Capture(Deployment& deployment, CapturePlan plan)
        : scenario_(deployment.scenario()), plan_(std::move(plan)), flows_(plan_.flows, &deployment) {
        ChosenFlows* const flows = plan_.flows.empty() ? nullptr : &flows_;
        const Wiring& wiring = *scenario_.wiring;
        for (const auto& entry : plan_.ports) {
            const PortId port = entry.first;
            const PortId peer = wiring.peer(port);
            taps_.emplace_back(FrameHop{port, peer}, Time{}, plan_.from, plan_.frames, flows)
                .attach_to(deployment.fabric().port(port));
            taps_.emplace_back(FrameHop{peer, port}, wiring.link(port).delay, plan_.from, plan_.frames, flows)
                .attach_to(deployment.fabric().port(peer));
        }
    }

    void finish(RunRecord& record) override {
        auto tap = taps_.begin();
        for (const auto& entry : plan_.ports) {
            std::vector<CapturedFrame> frames;
            std::ranges::merge(tap[0].captured(), tap[1].captured(), std::back_inserter(frames), {},
                               &CapturedFrame::time, &CapturedFrame::time);
            tap += 2;
            record.files[entry.second] = pcap_file(frames, record.ending.time);
        }
        if (plan_.warn) std::ranges::for_each(flows_.unmatched("packet of the captured links"), plan_.warn);
    }

private:
    std::string pcap_file(std::span<const CapturedFrame> frames, Time end) const {
        constexpr std::uint32_t nanosecond_magic = 0xa1b2'3c4d, version = 4 << 16 | 2, ethernet = 1;
        constexpr std::int64_t billion = 1'000'000'000;
        const MessageBounds messages{frames, scenario_.fabric.nic};
        std::string file;
        put_words(file, nanosecond_magic, version, 0, 0, plan_.bytes, ethernet);
        for (const CapturedFrame& captured : frames.first(std::min(frames.size(), plan_.frames))) {
            if (captured.time > end) break;
            const std::string frame = frame_of(captured, messages);
            const std::int64_t time =
                to_nanoseconds(captured.time - std::min(captured.time, scenario_.origin()));
            put_words(file, time / billion, time % billion, std::min(frame.size(), plan_.bytes),
                      frame.size());
            file.append(frame, 0, plan_.bytes);
        }
        return file;
    }

    std::string frame_of(const CapturedFrame& captured, const MessageBounds& messages) const {
        const Packet& packet = captured.packet;
        if (packet.kind == PacketKind::pause) {
            return pfc_frame(captured.hop, captured.paused_before, static_cast<PriorityMask>(packet.extra));
        }
        RoceDetails details{ip_of(*scenario_.wiring, packet.ends().source),
                            ip_of(*scenario_.wiring, packet.ends().destination)};
        messages.describe(packet, details);
        return roce_frame(captured.hop, packet, details);
    }

    const Scenario& scenario_;
    CapturePlan plan_;
    ChosenFlows flows_;
    /// Each port has two taps: for what it sends, and then for what it receives.
    std::deque<LinkTap> taps_;
};

void add_port(CapturePlan& plan, const std::string& text, const Wiring& wiring) {
    const Origin origin{"--pcap " + printable(text)};
    const Topology& topology = wiring.topology();
    const PortId port = ports_named(text, wiring, origin).front();
    const NodeId node = wiring.node_of(port);
    if (plan.ports.contains(wiring.peer(port))) {
        throw InputError(origin, "this is the other end of a link that is captured already",
                         "leave it out: a capture holds both directions");
    }
    plan.ports[port] = fmt::format("{}{}-port{}.pcap", topology.is_switch(node) ? "switch" : "host",
                                   topology.id_of(node), port - wiring.first_port(node));
}

Time start_of(const CaptureOptions& options, const Scenario& scenario) {
    return scenario.origin() + Section::read<Time>(Value{options.from, {"--pcap-from"}}, "the time", {});
}

}  // namespace

Time first_captured_send(const CaptureOptions& options, const Scenario& scenario) {
    // A pause frame is sent ahead of its time, behind those that are on the wire.
    constexpr int frames_ahead = 4;
    Time longest{};
    for (const Link& link : scenario.topology().links)
        longest = std::max(
            longest, link.delay + frames_ahead * link.rate.time_for(scenario.fabric.nic.largest_frame()));
    return start_of(options, scenario) - longest;
}

InstrumentMaker capture_maker(const CaptureOptions& options, const Scenario& scenario) {
    constexpr Bytes most_headers = 100_B;
    CapturePlan plan{.from = start_of(options, scenario),
                     .frames = static_cast<std::size_t>(options.frames),
                     .bytes = static_cast<std::size_t>(options.bytes),
                     .flows = options.flows,
                     .warn = options.warn};
    for (const std::string& port : options.ports) add_port(plan, port, *scenario.wiring);
    if (!plan.ports.empty() && !scenario.backend->runs_every_packet()) {
        throw InputError({"--pcap"}, "only the packet back end has every frame to capture",
                         "leave out --pcap or --backend");
    }
    if (!plan.ports.empty() && scenario.fabric.nic.is_uet()) {
        throw InputError({"--pcap"}, "the UET transport is modelled without the layout of its headers",
                         "leave out --pcap, or use firmware for RoCE");
    }
    if (!plan.ports.empty() && std::ranges::any_of(options.flows, ChosenFlows::is_number)) {
        throw InputError({"--flow"}, "a packet does not carry its flow's number, so --pcap cannot use one",
                         "write SRC:DST, job=NAME or the flow's tag");
    }
    const Bytes frame = std::min(scenario.fabric.nic.mtu, Bytes{options.bytes}) + most_headers;
    if (frame * options.frames * std::ssize(plan.ports) > largest_captures) {
        throw InputError({"--pcap-frames"},
                         "the captures could pass the limit of " + exact_text(largest_captures),
                         "take fewer frames, or only their headers with --pcap-bytes 80");
    }
    return [plan](Deployment& deployment) {
        return plan.ports.empty() ? nullptr : std::make_unique<Capture>(deployment, plan);
    };
}

}  // namespace pcclab
