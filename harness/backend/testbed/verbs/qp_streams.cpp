// Each QP carries a stream of bytes one way, as RDMA writes. On a two-sided connection, a message's last
// write has immediate data, which tells the receiver that it has arrived. The receiver writes small notices
// the other way, and their immediate data grants clear-to-sends.
//
// With verification every write has immediate data, so that the receiver can check it. Notices then also say
// how far it has checked, and the sender stays within one ring of that.
//
// A signaled request's completion covers the unsignaled ones before it. An RTT probe is a signaled write of
// no bytes.
#include "backend/testbed/verbs/qp_streams.hpp"

#include <fmt/core.h>

#include <cassert>

namespace pcclab {
namespace {

// Immediate data is a flag and a number. With data, the flag ends a message and the number is the write's
// length. On the way back, the number counts clear-to-sends, or with the flag bytes that have been checked.
constexpr std::uint32_t immediate_flag = 1U << 31;

/// The size of the clear-to-send record that an NCCL receiver writes to its sender.
constexpr Bytes notice_size = 64_B;
/// Messages of one post share a completion until they add up to this size.
constexpr Bytes bytes_per_completion = 64_KiB;
/// A slow QP is signaled at least this often, so that its deliveries are known in good time.
constexpr Time longest_unsignaled = 1ms;

}  // namespace

QpStreams::QpStreams(std::span<const PlannedQp> qps, QueuePairs& pairs, const PayloadMemory& memory,
                     Bytes mtu, FirmwareLoop* firmware, Listener& listener)
    : planned_(qps),
      pairs_(pairs),
      memory_(memory),
      mtu_(mtu),
      depth_(pairs.depth()),
      firmware_(firmware),
      listener_(listener),
      states_(qps.size()) {
    active_.reserve(qps.size());
    work_.qps = qps.size();
}

void QpStreams::activate(std::uint32_t qp) {
    if (!std::exchange(states_[qp].is_active, true)) active_.push_back(qp);
}

void QpStreams::begin_flow(std::uint32_t qp, Time now) {
    if (firmware_ != nullptr) firmware_->begin_flow(qp, now, pairs_.number(qp), planned_[qp].peer());
}

void QpStreams::queue_message(std::uint32_t qp, std::uint32_t tag, Bytes size) {
    states_[qp].messages.push({tag, size});
    ++work_.messages;
    activate(qp);
}

void QpStreams::drop_messages(std::uint32_t qp) {
    while (!states_[qp].messages.empty()) states_[qp].messages.pop();
}

void QpStreams::queue_clear_to_send(std::uint32_t qp) {
    ++states_[qp].clears_owed;
    activate(qp);
}

Time QpStreams::send(const RunClock& clock, Time& now) {
    Time next = never;
    std::size_t kept = 0;
    std::uint64_t posts = work_.posts;
    const std::uint64_t rate_changes = firmware_ != nullptr ? firmware_->rate_changes() : 0;
    for (std::size_t i = 0; i < active_.size(); ++i) {
        const std::uint32_t qp = active_[i];
        if (firmware_ != nullptr && std::exchange(posts, work_.posts) != work_.posts)
            firmware_->advance(now = clock.now());
        if (firmware_ != nullptr && i >= first_new_) firmware_->on_backlog(qp, now);
        if (!planned_[qp].sends) send_notices(qp, now);
        const std::optional<Time> again = send_data(qp, now);
        states_[qp].is_active = again.has_value();
        if (again) active_[kept++] = qp;
        next = std::min(next, again.value_or(never));
    }
    active_.resize(first_new_ = kept);
    // A new rate may move the release time of a QP that has already been served, so the caller must come back
    // at once.
    return firmware_ != nullptr && firmware_->rate_changes() != rate_changes ? now : next;
}

std::optional<Bytes> QpStreams::next_write(std::uint32_t qp) const {
    const QpState& state = states_[qp];
    // One entry of the send queue is kept free for a probe.
    if (state.messages.empty() || state.posted.size() + 2 > depth_) return std::nullopt;
    Bytes size = std::min(state.messages.front().left, memory_.longest_write(state.position));
    if (firmware_ != nullptr) {
        const Bytes room = firmware_->window(qp) - (state.position - state.delivered);
        if (room <= Bytes{}) return std::nullopt;
        size = std::min({size, firmware_->burst(), mtu_ * divide_up(room.count(), mtu_.count())});
    }
    if (memory_.verifies() && state.position + size - state.checked > PayloadMemory::ring_size)
        return std::nullopt;
    return size;
}

std::optional<Time> QpStreams::send_data(std::uint32_t qp, Time now) {
    QpState& state = states_[qp];
    const std::uint32_t before = state.posted.size();
    std::optional<Bytes> size;
    while ((size = next_write(qp)) && (firmware_ == nullptr || firmware_->release(qp) <= now)) {
        if (firmware_ != nullptr && firmware_->take_probe(qp)) {
            add(qp, {}, {PostedRequest::Kind::probe, 0, {}, now});
            signal(qp, now);
        }
        add_write(qp, *size, now);
    }
    if (state.posted.size() != before) {
        // A QP that stops here needs a completion, or it would wait for ever. A window that follows the rate
        // may stop it at any time.
        const bool may_stop = !size || (firmware_ != nullptr && firmware_->has_moving_window());
        if (state.unsignaled != 0 &&
            (may_stop || state.has_unsignaled_end || now - state.last_signal >= longest_unsignaled))
            signal(qp, now);
        pairs_.post(qp);
        ++work_.posts;
        if (firmware_ != nullptr) firmware_->on_post(qp, now, state.unsignaled == 0);
    }
    return size ? std::optional{firmware_->release(qp)} : std::nullopt;
}

void QpStreams::add_write(std::uint32_t qp, Bytes size, Time now) {
    QpState& state = states_[qp];
    const std::uint32_t tag = state.messages.front().tag;
    const bool is_last = (state.messages.front().left -= size) == Bytes{};
    if (is_last) state.messages.pop();

    WriteRequest request{memory_.source(qp, state.position), memory_.target(state.position), size};
    if (memory_.verifies() || (is_last && !planned_[qp].connection.one_sided)) {
        request.immediate = (is_last ? immediate_flag : 0) | static_cast<std::uint32_t>(size.count());
    }
    add(qp, request, {is_last ? PostedRequest::Kind::last_part : PostedRequest::Kind::part, tag, size});
    state.position += size;
    state.unsignaled_bytes += size;
    state.has_unsignaled_end |= is_last;
    work_.data_packets +=
        static_cast<std::uint64_t>(std::max<std::int64_t>(1, divide_up(size.count(), mtu_.count())));
    if (firmware_ != nullptr) firmware_->on_burst(qp, now, size);

    const bool fills_window = firmware_ != nullptr && state.unsignaled_bytes * 4 >= firmware_->window(qp);
    if (state.unsignaled >= depth_ / 4 || fills_window ||
        (is_last && state.unsignaled_bytes >= bytes_per_completion))
        signal(qp, now);
}

bool QpStreams::has_notice(const QpState& state) const {
    return state.clears_owed != 0 || (state.position - state.checked) * 4 >= PayloadMemory::ring_size;
}

void QpStreams::send_notices(std::uint32_t qp, Time now) {
    QpState& state = states_[qp];
    const std::uint32_t before = state.posted.size();
    while (has_notice(state) && state.posted.size() < depth_) {
        const std::uint32_t immediate =
            state.clears_owed != 0
                ? std::exchange(state.clears_owed, 0)
                : immediate_flag |
                      static_cast<std::uint32_t>(
                          (state.position - std::exchange(state.checked, state.position)).count());
        add(qp, {0, 0, notice_size, immediate}, {PostedRequest::Kind::notice});
        if (state.unsignaled >= depth_ / 2) signal(qp, now);
    }
    if (state.posted.size() != before) {
        pairs_.post(qp);
        ++work_.posts;
    }
}

void QpStreams::add(std::uint32_t qp, const WriteRequest& request, const PostedRequest& posted) {
    pairs_.add(qp, request);
    states_[qp].posted.push(posted);
    ++states_[qp].unsignaled;
    ++work_.requests;
}

void QpStreams::signal(std::uint32_t qp, Time now) {
    QpState& state = states_[qp];
    pairs_.signal_last(qp, std::exchange(state.unsignaled, 0));
    state.unsignaled_bytes = {};
    state.has_unsignaled_end = false;
    state.last_signal = now;
    ++work_.signaled;
}

void QpStreams::take(const WorkCompletion& done, Time now) {
    const std::uint32_t qp = done.qp;
    if (!done.is_arrival) {
        on_completed(qp, done.value, now);
    } else if (!planned_[qp].sends) {
        on_data(qp, done.value);
    } else if ((done.value & immediate_flag) != 0) {
        states_[qp].checked += Bytes{done.value & ~immediate_flag};
    } else {
        listener_.on_cleared(qp, done.value);
    }
    if (planned_[qp].sends ? has_messages(qp) : has_notice(states_[qp])) activate(qp);
}

void QpStreams::on_completed(std::uint32_t qp, std::uint32_t count, Time now) {
    assert(count != 0 && count <= states_[qp].posted.size() &&
           "a completion covers requests that were posted");
    QpState& state = states_[qp];
    if (firmware_ != nullptr && planned_[qp].sends) {
        // Only the last request can be a probe, since every probe is signaled.
        const PostedRequest& last = state.posted[count - 1];
        if (last.kind == PostedRequest::Kind::probe) {
            firmware_->on_probe_reply(qp, now, last.time);
        } else {
            firmware_->on_acknowledged(qp, now);
        }
    }
    for (; count > 0; --count) {
        const PostedRequest posted = state.posted.pop();
        if (posted.kind == PostedRequest::Kind::probe || posted.kind == PostedRequest::Kind::notice) continue;
        state.delivered += posted.size;
        work_.last_delivery = now;
        listener_.on_delivered(posted.tag, posted.size, posted.kind == PostedRequest::Kind::last_part);
    }
}

void QpStreams::on_data(std::uint32_t qp, std::uint32_t immediate) {
    QpState& state = states_[qp];
    if (memory_.verifies()) {
        const Bytes size{immediate & ~immediate_flag};
        if (const std::optional<Bytes> wrong = memory_.find_wrong_byte(qp, state.position, size); !wrong) {
            work_.verified += size;
        } else if (work_.payload_errors++ == 0) {
            work_.first_payload_error = fmt::format("byte {} of QP {:#x}, from rank {}", wrong->count(),
                                                    pairs_.number(qp), planned_[qp].peer());
        }
        state.position += size;
    }
    if ((immediate & immediate_flag) != 0 && !planned_[qp].connection.one_sided) listener_.on_received(qp);
}

}  // namespace pcclab
