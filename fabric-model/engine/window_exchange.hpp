// What the processes of a run tell each other at the end of each window.
//
// Each sends one message to every other. It has the packets for that process's devices, with their probes'
// bodies, and a few times of which all then take the earliest. So one round is enough to know the next
// window.
#pragma once

#include <string>
#include <vector>

#include "engine/exchange_totals.hpp"
#include "engine/scheduled_device.hpp"
#include "state/process_link.hpp"

namespace pcclab::fabric {

class WindowExchange {
public:
    /// Each device has an owner, and is null unless that is this process. The lists must outlive this.
    WindowExchange(ProcessLink& link, std::span<const std::uint32_t> owners,
                   std::span<ScheduledDevice* const> devices);

    /// Passes on what the outboxes have for other processes, and gives each of `times` its least value among
    /// all of them.
    void run(std::span<Outbox* const> outboxes, std::span<Time> times);

    const ExchangeTotals& totals() const { return totals_; }

private:
    /// A message is the size of this, then this, and then the packets.
    struct Header {
        std::vector<Time> times;
        /// So many packets follow for each of these devices.
        std::vector<std::pair<std::uint32_t, std::uint32_t>> counts;
        std::map<std::uint32_t, ProbeBodies> bodies;
    };
    struct Message {
        Header header;
        std::vector<std::span<const TimedPacket>> packets;
        std::string bytes;
    };

    void gather(Outbox& outbox);
    static std::string_view encode(Message& message);
    void deliver(std::string_view bytes, Outbox& outbox, std::span<Time> times);

    ProcessLink& link_;
    std::span<const std::uint32_t> owners_;
    std::span<ScheduledDevice* const> devices_;
    /// This has a bit for each device of another process.
    std::vector<std::uint64_t> remote_;
    /// These are indexed by rank.
    std::vector<Message> messages_;
    std::vector<std::string_view> outgoing_;
    std::vector<std::string> incoming_;
    ExchangeTotals totals_;
};

}  // namespace pcclab::fabric
