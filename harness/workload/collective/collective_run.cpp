#include "workload/collective/collective_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

#include "units/quantity_text.hpp"
#include "workload/collective/algorithms.hpp"

namespace pcclab {
namespace {

// A token names a channel, a work on it, and one of that work's connections, first those of `in` and then
// those of `out`, or else its timer.
constexpr std::uint32_t tokens_per_work = most_connections_of_work + 1;
constexpr std::uint32_t tokens_per_channel = 1U << 20;

std::uint32_t pieces_of(const Connection& connection) {
    return connection.splits ? connection.qps : 1;
}

}  // namespace

void CollectiveRun::start(const Collective& collective, HostId host) {
    assert(busy_channels_ == 0 && "the rank has finished its last collective");
    collective_ = &collective;
    host_ = host;
    channels_.clear();
    is_exchanging_ = false;
    if (!transport_.join(collective, host, done_)) send_messages(collective, host);
}

void CollectiveRun::send_messages(const Collective& collective, HostId host) {
    collective_ = &collective;
    host_ = host;
    channels_.clear();
    is_exchanging_ = is_exchange(collective.operation);
    if (is_exchanging_) return exchange_.start(collective, host);
    last_ = {host_, host_};
    channels_.resize(collective.channels());
    for (std::uint32_t channel = 0; channel < channels_.size(); ++channel) {
        busy_channels_ += std::uint32_t{start_batch(channel)};
    }
    if (busy_channels_ == 0) transport_.wake_at(transport_.now(), done_);
}

std::vector<WorkProgress*> CollectiveRun::works() {
    std::vector<WorkProgress*> all;
    for (Channel& channel : channels_) {
        for (WorkProgress& work : channel.works) all.push_back(&work);
    }
    return all;
}

bool CollectiveRun::start_batch(std::uint32_t channel) {
    ++batches_begun_;
    std::vector<WorkProgress>& runs = channels_[channel].works;
    runs.clear();
    while (runs.empty() && channels_[channel].batch < collective_->batches()) {
        for (ChannelWork& work : collective_->batch(host_, channel, channels_[channel].batch++)) {
            auto token = static_cast<std::uint32_t>(std::size_t{channel} * tokens_per_channel +
                                                    runs.size() * tokens_per_work);
            assert(work.in.size() + work.out.size() <= most_connections_of_work &&
                   "each connection has a token");
            const WorkTimes times = collective_->times_of(work);
            const std::uint64_t slices = work.slices();
            WorkProgress& run = runs.emplace_back(
                WorkProgress{std::move(work), times, token + most_connections_of_work, slices});
            run.busy_until = transport_.now() + collective_->start_delay(channel);
            for (const Connection& in : run.work.in)
                run.in.push_back({transport_.open_receive(in, {id_, token++}), pieces_of(in)});
            for (const Connection& out : run.work.out)
                run.out.push_back({transport_.open_send(out, {id_, token++}), pieces_of(out)});
            advance(run);
        }
    }
    return !runs.empty();
}

void CollectiveRun::advance(WorkProgress& run) {
    const std::uint64_t arrived = WorkProgress::completed(run.in);
    const std::uint64_t acknowledged = WorkProgress::completed(run.out);
    for (; run.next < run.slices; ++run.next) {
        const ChannelWork::Slice slice = run.slice(run.next);
        if ((slice.received && run.taken == arrived) ||
            (slice.sent && run.sent - acknowledged == run.work.slots))
            break;
        run.taken += std::uint64_t{slice.received};
        run.sent += std::uint64_t{slice.sent};
        if (run.times.are_zero() && run.next_done == run.next && run.busy_until <= transport_.now()) {
            finish_slice(run, slice);
            continue;
        }
        const KernelTimes::Send send = slice.sent ? run.times.send : KernelTimes::Send{};
        const Time copy = run.times.to_copy(slice.size);
        const Time early = slice.received && run.times.cuts_through ? copy : Time{};
        run.busy_until = std::max(transport_.now() - early, run.busy_until) + copy + send.step;
        // Slices finish in order, so one that is only copied does not overtake one on its way out.
        run.last_done = std::max(run.last_done, run.busy_until + send.latency);
        transport_.wake_at(run.last_done, {id_, run.timer});
    }
    // Where kernels take no time, a slice is under way only while its channel waits to begin. Its
    // clear-to-sends wait too, since all channels would otherwise begin together when those arrive.
    if (run.times.are_zero() && run.next_done != run.next) return;
    for (; !run.in.empty() && run.next_posted < run.slices && run.posted - run.freed < run.work.slots;
         ++run.next_posted) {
        const ChannelWork::Slice slice = run.slice(run.next_posted);
        if (!slice.received) continue;
        ++run.posted;
        for (std::size_t end = 0; end < run.in.size(); ++end) post(run.work.in[end], run.in[end], slice.size);
    }
}

void CollectiveRun::finish_slice(WorkProgress& run, const ChannelWork::Slice& slice) {
    ++run.next_done;
    run.freed += std::uint64_t{slice.received};
    for (std::size_t end = 0; slice.sent && end < run.out.size(); ++end)
        post(run.work.out[end], run.out[end], slice.size);
}

void CollectiveRun::post(const Connection& connection, WorkProgress::End& end, Bytes payload) {
    const Bytes whole = collective_->on_wire(payload, connection);
    for (std::uint32_t piece = 0; piece < end.pieces; ++piece) {
        const Bytes size = end.pieces == 1 ? whole : std::max(BufferPart{whole, end.pieces, piece}.size, 1_B);
        end.bytes_posted += size;
        if (connection.from == host_) {
            transport_.post_send(end.handle, size);
        } else {
            transport_.post_receive(end.handle, size);
        }
    }
}

void CollectiveRun::resume(std::uint32_t token) {
    const std::uint32_t channel = token / tokens_per_channel;
    std::vector<WorkProgress>& runs = channels_[channel].works;
    WorkProgress& run = runs[token % tokens_per_channel / tokens_per_work];
    if (token == run.timer) {
        finish_slice(run, run.slice(run.next_done));
    } else {
        const std::size_t end = token % tokens_per_channel % tokens_per_work;
        const bool received = end < run.in.size();
        WorkProgress::End& progress = received ? run.in[end] : run.out[end - run.in.size()];
        if (++progress.pieces_completed < progress.pieces) return;
        progress.pieces_completed = 0;
        ++progress.completed;
        const Connection& connection = received ? run.work.in[end] : run.work.out[end - run.in.size()];
        last_ = {connection.from, connection.to};
    }
    advance(run);
    if (std::ranges::all_of(runs, &WorkProgress::finished) && !start_batch(channel) &&
        --busy_channels_ == 0) {
        transport_.notify(done_);
    }
}

std::string CollectiveRun::waiting() const {
    const std::string what =
        fmt::format("its {} of {}", name_of(collective_->operation), rounded_text(collective_->size));
    if (is_exchanging_) return fmt::format("{}, in {}", exchange_.waiting(), what);
    for (const Channel& channel : channels_) {
        for (const WorkProgress& run : channel.works) {
            for (std::size_t i = 0; i < run.out.size(); ++i) {
                if (run.out[i].completed == run.sent) continue;
                return fmt::format("its send to rank {} to be cleared and acknowledged, in {}",
                                   run.work.out[i].to, what);
            }
            for (std::size_t i = 0; i < run.in.size(); ++i) {
                if (run.in[i].completed == run.posted) continue;
                return fmt::format("a send from rank {} to match its receive, in {}", run.work.in[i].from,
                                   what);
            }
        }
    }
    const std::vector<HostId>& hosts = collective_->group->hosts();
    return hosts.size() == 2 ? fmt::format("rank {}, in {}", hosts[hosts[0] == host_ ? 1 : 0], what)
                             : fmt::format("the other {} ranks, in {}", hosts.size() - 1, what);
}

void CollectiveRun::list_state(State& state) {
    state(host_, collective_, channels_, exchange_, is_exchanging_, busy_channels_, batches_begun_, last_);
    for (const WorkProgress* work : works()) state.name(*work);
}

}  // namespace pcclab
