// What a back end that skips packets, as the hybrid one does, adds to a run on packets.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "fabric/observer.hpp"
#include "nic/responder.hpp"
#include "results/run_record.hpp"
#include "workload/transport.hpp"

namespace pcclab {

class Deployment;

/// Takes charge of one server's traffic across the network. It is called while that server runs.
class TrafficHook {
public:
    /// These two stand in for those of Transport, for a collective that spans servers.
    virtual void join(const Collective& collective, HostId host, Callback done) = 0;
    virtual HostPair slowest_transfer() const = 0;
    /// These two tell of a flow, or of a stream each time that it has data. The transport goes on carrying
    /// it.
    virtual void on_flow_opened(Transport::Handle handle) = 0;
    virtual void on_flow_ended(Transport::Handle handle) = 0;

protected:
    ~TrafficHook() = default;
};

/// What the skipped traffic would have added to the fabric's counters.
struct SkippedTotals {
    /// The payload is indexed by job.
    std::vector<Bytes> payload;
    fabric::PacketCounts packets;
    Bytes wire_bytes;
    std::uint64_t pauses = 0;
    FirmwareCounts firmware;
    /// The busy time of all cores is in seconds, since it can be more than a Time holds.
    double core_time_s = 0;
};

/// What the skipped traffic would have added to one port's counters, and to those of its NIC's cores.
struct SkippedAtPort {
    Bytes sent;
    std::uint64_t pauses = 0;
    Time paused{};
    /// These two are as QueueMeter::add() takes them.
    double queue_area = 0;
    std::vector<double> queue_ticks;
    Time core_time{};
    Time cores_saturated{};
};

/// Decides, as an observer, what is skipped, and accounts for it. Each figure counts from the run's start.
class Skipper : public fabric::Observer {
public:
    enum class Detail : std::uint8_t { without_ticks, with_ticks };

    virtual ~Skipper() = default;
    virtual SkippedTotals totals(Time now) = 0;
    /// The list is indexed by PortId.
    virtual std::vector<SkippedAtPort> ports(Time now, Detail detail) = 0;
    /// Returns what all of a connection's QPs would have delivered, as of the last call of those two.
    virtual fabric::ReceivedPayload payload(const Connection& connection) const = 0;
    /// Adds the skipper's own figures, once the record is otherwise complete.
    virtual void finish(RunRecord& record) = 0;
};

using SkipperMaker = std::function<std::unique_ptr<Skipper>(Deployment&)>;

}  // namespace pcclab
