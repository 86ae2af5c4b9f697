#include "engine/window_exchange.hpp"

#include <bit>
#include <cstring>

#include "state/state.hpp"

namespace pcclab::fabric {

WindowExchange::WindowExchange(ProcessLink& link, std::span<const std::uint32_t> owners,
                               std::span<ScheduledDevice* const> devices)
    : link_(link),
      owners_(owners),
      devices_(devices),
      remote_((devices.size() + 63) / 64),
      messages_(link.count()),
      outgoing_(link.count()),
      incoming_(link.count()),
      totals_{link.count()} {
    for (std::size_t device = 0; device < devices.size(); ++device)
        remote_[device / 64] |= std::uint64_t{devices[device] == nullptr} << device % 64;
}

void WindowExchange::run(std::span<Outbox* const> outboxes, std::span<Time> times) {
    const auto start = std::chrono::steady_clock::now();
    const std::uint32_t own = link_.rank();
    for (Outbox* outbox : outboxes) gather(*outbox);
    for (std::uint32_t rank = 0; rank < messages_.size(); ++rank) {
        if (rank == own) continue;
        messages_[rank].header.times.assign(times.begin(), times.end());
        outgoing_[rank] = encode(messages_[rank]);
        totals_.sent += Bytes{std::ssize(outgoing_[rank])};
    }
    link_.exchange(outgoing_, incoming_);
    for (std::uint32_t rank = 0; rank < messages_.size(); ++rank) {
        if (rank != own) deliver(incoming_[rank], *outboxes[0], times);
    }
    ++totals_.rounds;
    totals_.seconds += std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

void WindowExchange::gather(Outbox& outbox) {
    for (std::size_t group = 0; group < remote_.size(); ++group) {
        for (std::uint64_t left = outbox.filled()[group] & remote_[group]; left != 0; left &= left - 1) {
            const auto device = static_cast<std::uint32_t>(64 * group + std::countr_zero(left));
            Message& message = messages_[owners_[device]];
            const std::size_t first = message.packets.size();
            outbox.take_back(device, message.packets);
            std::size_t count = 0;
            for (const std::span<const TimedPacket> block : std::span{message.packets}.subspan(first))
                count += block.size();
            message.header.counts.emplace_back(device, count);
        }
    }
    for (auto& [device, body] : outbox.bodies())
        messages_[owners_[device]].header.bodies[device].insert(std::move(body));
    outbox.bodies().clear();
}

std::string_view WindowExchange::encode(Message& message) {
    const std::string header = packed(message.header);
    const std::size_t header_size = header.size();
    message.bytes.assign(reinterpret_cast<const char*>(&header_size), sizeof header_size);
    message.bytes += header;
    for (const std::span<const TimedPacket> block : message.packets)
        message.bytes.append(reinterpret_cast<const char*>(block.data()), block.size_bytes());
    message.packets.clear();
    message.header.counts.clear();
    message.header.bodies.clear();
    return message.bytes;
}

/// The sender's time for its next event allows for these packets, so they need not count here.
void WindowExchange::deliver(std::string_view bytes, Outbox& outbox, std::span<Time> times) {
    std::size_t header_size = 0;
    std::memcpy(&header_size, bytes.data(), sizeof header_size);
    Header header;
    unpack(bytes.substr(sizeof header_size, header_size), header);
    std::ranges::transform(times, header.times, times.begin(), std::ranges::min);
    const char* next = bytes.data() + sizeof header_size + header_size;
    for (const auto& [device, count] : header.counts) {
        for (std::uint32_t done = 0; done < count; ++done, next += sizeof(TimedPacket))
            std::memcpy(&outbox.next_slot(device), next, sizeof(TimedPacket));
    }
    for (auto& [device, bodies] : header.bodies) devices_[device]->probe_bodies().merge(bodies);
}

}  // namespace pcclab::fabric
