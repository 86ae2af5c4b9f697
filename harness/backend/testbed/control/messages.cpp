#include "backend/testbed/control/messages.hpp"

#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/bitset.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

// Every member is bound by name, so adding one to a struct and not here fails to compile.
#define PCCLAB_SEND_AS(Type, ...)                \
    template <class Archive>                     \
    void serialize(Archive& archive, Type& it) { \
        auto& [__VA_ARGS__] = it;                \
        archive(__VA_ARGS__);                    \
    }

namespace pcclab {

template <class Archive>
std::int64_t save_minimal(const Archive& /*archive*/, const Bytes& size) {
    return size.count();
}
template <class Archive>
void load_minimal(const Archive& /*archive*/, Bytes& size, const std::int64_t& count) {
    size = Bytes{count};
}
template <class Archive>
std::int64_t save_minimal(const Archive& /*archive*/, const Rate& rate) {
    return rate.bps();
}
template <class Archive>
void load_minimal(const Archive& /*archive*/, Rate& rate, const std::int64_t& bps) {
    rate = Rate{bps};
}

PCCLAB_SEND_AS(HostPair, from, to)
PCCLAB_SEND_AS(Connection, job, id, from, to, via, turn, qps, priority, one_sided, splits, is_eager,
               is_stream)
PCCLAB_SEND_AS(EceOptions, vendor, bits)
PCCLAB_SEND_AS(QpAddress, number, receive_buffer, ece)
PCCLAB_SEND_AS(PeerAddress, gid, rkey, cm_port, qps)
PCCLAB_SEND_AS(QpParameters, mtu, token)
PCCLAB_SEND_AS(SendQpCounts, index, connection, qp, posted, delivered, measured, first_post, last_completion,
               messages_posted, messages_completed, closed)
PCCLAB_SEND_AS(ProgramLog::Part, member, arrived, finished, exposed_from, exposed, last_transfer)
PCCLAB_SEND_AS(ProgramLog::Split, compute, exposed, late, idle)
PCCLAB_SEND_AS(RankPlace, host, device, port, interface, gid_index, gid, driver, mtu, rate)
PCCLAB_SEND_AS(VerbsWork, qps, messages, requests, posts, signaled, data_packets, flows_held, last_delivery,
               verified, payload_errors, first_payload_error)
PCCLAB_SEND_AS(DelaySpread, p50, p99, max)
PCCLAB_SEND_AS(LoopTiming, control_delay, pacer_lateness, probe_rtt, counter_period, has_cnps, has_nacks)
PCCLAB_SEND_AS(CpuRequest, allowed, near, has_work)
PCCLAB_SEND_AS(CpuPlacement, cpus, may_spin)
PCCLAB_SEND_AS(CpuUse, cpus, is_far, wait_share, busy_share)
PCCLAB_SEND_AS(TestbedRank, place, clock_error, polled_busily, lost, ece, cpu, work, loop, counters,
               pcc_counters, applied)
PCCLAB_SEND_AS(FirmwareCounts, events, merged, dropped, instructions, cycles, rate_changes, counters, busiest,
               saturated)

namespace protocol {

template <class Archive, class Empty>
requires std::is_same_v<Empty, Connected> || std::is_same_v<Empty, Heartbeat> || std::is_same_v<Empty, Stop>
void serialize(Archive& /*archive*/, Empty& /*message*/) {}

PCCLAB_SEND_AS(ScenarioMessage, rank, files)
PCCLAB_SEND_AS(Hello, rank, host, digest)
PCCLAB_SEND_AS(LocalRank, index)
PCCLAB_SEND_AS(PortFound, place, sends, cpus)
PCCLAB_SEND_AS(RankConfig, parameters, owns_port, senders, placement)
PCCLAB_SEND_AS(Addresses, peers)
PCCLAB_SEND_AS(ClockReading, nanoseconds)
PCCLAB_SEND_AS(StartTime, nanoseconds)
PCCLAB_SEND_AS(SampleRows::Column, panel, name)
PCCLAB_SEND_AS(SampleRows, columns, times, values)
PCCLAB_SEND_AS(CollectivePart, job, collective, run, part)
PCCLAB_SEND_AS(Progress, finishes, has_progressed, has_reached_duration, qp_counts, parts, own, port)
PCCLAB_SEND_AS(ErrorMessage, kind, message, peer)
PCCLAB_SEND_AS(LoggedSpan, stream, start, end, task, collective)
PCCLAB_SEND_AS(LoggedCell, compute, exposed, communication, bytes, collective)
PCCLAB_SEND_AS(JobReport, waiting, member, split, tasks, steps, cells, cut)
PCCLAB_SEND_AS(FinalReport, rank, jobs, firmware, warnings, log, fault)
PCCLAB_SEND_AS(Shutdown, status, message)

/// Raise this with any change to a message.
constexpr std::uint32_t protocol_version = 3;

std::string encode(const Message& message) {
    std::ostringstream bytes;
    cereal::PortableBinaryOutputArchive{bytes}(protocol_version, message);
    return std::move(bytes).str();
}

Message decode(const std::string& frame) {
    std::istringstream bytes{frame};
    std::uint32_t version = 0;
    Message message;
    try {
        cereal::PortableBinaryInputArchive archive{bytes};
        archive(version);
        if (version == protocol_version) archive(message);
    } catch (const std::exception&) {
        throw ChannelLost{"sent a damaged message"};
    }
    if (version != protocol_version) throw ChannelLost{"runs another version of pcclab"};
    return message;
}

}  // namespace protocol
}  // namespace pcclab
