// The payload of a probe that carries more than timestamps.
#pragma once

#include <cassert>
#include <map>
#include <vector>

#include "link/packet.hpp"
#include "runtime/event.hpp"

namespace pcclab::fabric {

/// A probe has a body if it gathers telemetry, if firmware answers it, or if the sender's firmware reads
/// the responder's bytes. The reply takes the body back.
struct ProbeBody {
    static constexpr std::size_t most_hops = 16;

    struct Hop {
        std::uint32_t switch_id;
        std::uint32_t ingress;
        std::uint32_t egress;
        cores::Telemetry telemetry;
    };

    cores::Timestamp sent = 0;
    bool gathers_telemetry = false;
    std::vector<Hop> hops;
    cores::ProbeAnswer answer{};
    /// This is what the responder's port had received, modulo 2^32.
    std::uint32_t responder_bytes = 0;
};

/// The bodies of the probes and replies that one device holds, or that are on a link towards it. A Packet has
/// no room for a body, so the body moves from device to device beside its packet, and ends where that does.
class ProbeBodies {
    using Map = std::map<std::uint64_t, ProbeBody>;

public:
    /// Owns a body while it is between two devices.
    using InTransit = Map::node_type;

    /// No other probe of the same source may be under way with this `number`.
    void attach(Packet& probe, std::uint32_t number, ProbeBody body) {
        probe.flags |= packet_flag::has_body;
        probe.psn = number;
        assert(!bodies_.contains(key_of(probe)) && "a probe's number must be unique");
        bodies_.emplace(key_of(probe), std::move(body));
    }

    ProbeBody& of(const Packet& packet) { return bodies_.at(key_of(packet)); }

    InTransit remove(const Packet& packet) {
        assert(bodies_.contains(key_of(packet)) && "a body must be where its packet is");
        return bodies_.extract(key_of(packet));
    }
    void insert(InTransit body) { bodies_.insert(std::move(body)); }
    void merge(ProbeBodies& others) { bodies_.merge(others.bodies_); }

    /// Frees the packet's body, if it has one.
    void discard(const Packet& packet) {
        if (packet.has(packet_flag::has_body)) remove(packet);
    }

    std::size_t size() const { return bodies_.size(); }

    void list_state(auto& state) { state(bodies_); }

private:
    static std::uint64_t key_of(const Packet& packet) {
        const Endpoint prober = is_request(packet.kind) ? packet.ends().source : packet.ends().destination;
        return std::uint64_t{prober} << 32 | packet.psn;
    }

    Map bodies_;
};

}  // namespace pcclab::fabric
