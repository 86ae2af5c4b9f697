// Follows some QPs' packets through the fabric: which ports mark them, who else fills those ports, and the
// CNPs that come back.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "backend/packet/deployment.hpp"
#include "observe/explain/asked_flows.hpp"
#include "results/json.hpp"

namespace pcclab {

class MarkTaps {
public:
    /// Taps every port. Packets from `until` on are left out.
    MarkTaps(Deployment& deployment, std::span<const AskedQp> qps, Time until);
    MarkTaps(MarkTaps&&) = delete;

    /// Returns when the QP last sent data, or a negative time if it never did.
    Time last_sent(std::size_t qp) const { return qps_[qp].last_sent; }
    /// Adds the QP's `marks` and `cnps`.
    void describe(Json& flow, std::size_t qp) const;

private:
    /// The key is a job, and the ports at the two ends.
    using Traffic = std::map<std::array<std::uint32_t, 3>, Bytes>;

    struct PortTap final : fabric::Tap {
        PortTap(MarkTaps& all, fabric::PortId id) : owner(all), port(id) {}
        void on_send(Time start, const fabric::Packet& packet) override {
            owner.on_send(*this, start, packet);
        }

        MarkTaps& owner;
        fabric::PortId port;
        /// Once it has carried one of the QPs, it counts all its data, in periods. Those QPs share the count
        /// of a period in which it marked them.
        std::shared_ptr<Traffic> traffic;
        Time period_end{};
    };

    struct Marks {
        std::uint64_t packets = 0;
        Time last{};
        /// These are of the latest period with a mark, and of the one before.
        std::array<std::shared_ptr<const Traffic>, 2> traffic;
    };
    struct OfQp {
        Time last_sent{-1};
        /// These packets have been marked, and are still on their way.
        std::set<std::uint32_t> marked_psns;
        std::map<fabric::PortId, Marks> marks;
        std::uint64_t cnps = 0;
        Time last_cnp{};
    };

    void on_send(PortTap& tap, Time now, const fabric::Packet& packet);
    OfQp* find(fabric::Endpoint sender, fabric::Endpoint receiver, fabric::QpLabel label);
    std::uint64_t key_of(fabric::Endpoint sender, fabric::Endpoint receiver, fabric::QpLabel label) const;
    Json traffic_json(const Marks& marks) const;

    const Scenario& scenario_;
    Time until_;
    std::deque<PortTap> taps_;
    std::vector<OfQp> qps_;
    std::unordered_map<std::uint64_t, std::size_t> index_;
};

}  // namespace pcclab
