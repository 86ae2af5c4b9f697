#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "link/packet.hpp"
#include "runtime/event.hpp"

namespace pcclab::fabric {

/// What a probe and its reply carry when timestamps are not enough.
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
};

/// A Packet has no room for a payload, so one with `has_body` names its body here. A body goes with its
/// packet: only the device that holds the packet touches it. Each port numbers its own, so the order in which
/// devices run changes no number.
class ProbeStore {
public:
    explicit ProbeStore(std::size_t endpoints) : shelves_(endpoints) {}

    void attach(Packet& probe, ProbeBody body) {
        Shelf& shelf = shelves_[probe.source];
        const std::scoped_lock lock{shelf.mutex};
        if (shelf.free.empty()) {
            shelf.free.push_back(static_cast<std::uint32_t>(shelf.bodies.size()));
            shelf.bodies.push_back(std::make_unique<ProbeBody>());
        }
        probe.flags |= packet_flag::has_body;
        probe.psn = shelf.free.back();
        shelf.free.pop_back();
        *shelf.bodies[probe.psn] = std::move(body);
    }

    ProbeBody& body_of(const Packet& probe) {
        Shelf& shelf = shelves_[probe.source];
        const std::scoped_lock lock{shelf.mutex};
        return *shelf.bodies[probe.psn];
    }

    /// The reply has come home, and its number is free again.
    cores::ProbeAnswer take_answer(const Packet& reply) {
        Shelf& shelf = shelves_[reply.destination];
        shelf.free.push_back(reply.psn);
        return shelf.bodies[reply.psn]->answer;
    }

private:
    struct Shelf {
        /// Other threads look bodies up while the owner adds one.
        std::mutex mutex;
        std::vector<std::unique_ptr<ProbeBody>> bodies;
        std::vector<std::uint32_t> free;
    };

    std::vector<Shelf> shelves_;
};

}  // namespace pcclab::fabric
