#include "backend/testbed/verbs/qp_streams.hpp"

#include <fmt/core.h>

namespace pcclab {
namespace {

// Immediate data is a flag and a number. With data, the flag ends a message and the number is the write's
// length. On the way back, the number counts clear-to-sends, or with the flag bytes that have been checked.
constexpr std::uint32_t immediate_flag = 1U << 31;

/// The record that an NCCL receiver writes to its sender.
constexpr Bytes notice_size = 64_B;
/// Smaller messages of one post share a completion.
constexpr Bytes worth_a_completion = 64_KiB;
/// So that what a slow QP has delivered is known in good time.
constexpr Time longest_unsignaled = 1ms;

}  // namespace

QpStreams::QpStreams(std::span<const LaidQp> qps, QueuePairs& pairs, const PayloadMemory& memory, Bytes mtu,
                     FirmwareLoop* firmware, Listener& listener)
    : laid_(qps),
      pairs_(pairs),
      memory_(memory),
      mtu_(mtu),
      depth_(pairs.depth()),
      firmware_(firmware),
      listener_(listener),
      ends_(qps.size()) {
    listed_.reserve(qps.size());
    work_.qps = qps.size();
}

void QpStreams::list(std::uint32_t qp) {
    if (!std::exchange(ends_[qp].is_listed, true)) listed_.push_back(qp);
}

void QpStreams::begin_flow(std::uint32_t qp, Time now) {
    if (firmware_ != nullptr) firmware_->begin_flow(qp, now, pairs_.number(qp), laid_[qp].peer());
}

void QpStreams::queue_message(std::uint32_t qp, std::uint32_t tag, Bytes size) {
    ends_[qp].messages.push({tag, size});
    ++work_.messages;
    list(qp);
}

void QpStreams::drop_messages(std::uint32_t qp) {
    while (!ends_[qp].messages.empty()) ends_[qp].messages.pop();
}

void QpStreams::queue_clear_to_send(std::uint32_t qp) {
    ++ends_[qp].clears_owed;
    list(qp);
}

Time QpStreams::send(const RunClock& clock, Time& now) {
    Time next = never;
    std::size_t kept = 0;
    std::uint64_t posts = work_.posts;
    const std::uint64_t rate_changes = firmware_ != nullptr ? firmware_->rate_changes() : 0;
    for (std::size_t i = 0; i < listed_.size(); ++i) {
        const std::uint32_t qp = listed_[i];
        if (firmware_ != nullptr && std::exchange(posts, work_.posts) != work_.posts)
            firmware_->advance(now = clock.now());
        if (firmware_ != nullptr && i >= first_new_) firmware_->on_backlog(qp, now);
        if (!laid_[qp].sends) send_notices(qp, now);
        const std::optional<Time> again = send_data(qp, now);
        ends_[qp].is_listed = again.has_value();
        if (again) listed_[kept++] = qp;
        next = std::min(next, again.value_or(never));
    }
    listed_.resize(first_new_ = kept);
    // A new rate moves the release of a QP that has had its turn.
    return firmware_ != nullptr && firmware_->rate_changes() != rate_changes ? now : next;
}

std::optional<Bytes> QpStreams::next_write(std::uint32_t qp) const {
    const End& end = ends_[qp];
    // One place is for a probe.
    if (end.messages.empty() || end.posted.size() + 2 > depth_) return std::nullopt;
    Bytes size = std::min(end.messages.front().left, memory_.longest_write(end.position));
    if (firmware_ != nullptr) {
        const Bytes room = firmware_->window(qp) - (end.position - end.delivered);
        if (room <= Bytes{}) return std::nullopt;
        size = std::min({size, firmware_->burst(), mtu_ * divide_up(room.count(), mtu_.count())});
    }
    if (memory_.verifies() && end.position + size - end.checked > PayloadMemory::ring_size)
        return std::nullopt;
    return size;
}

std::optional<Time> QpStreams::send_data(std::uint32_t qp, Time now) {
    End& end = ends_[qp];
    const std::uint32_t before = end.posted.size();
    std::optional<Bytes> size;
    while ((size = next_write(qp)) && (firmware_ == nullptr || firmware_->release(qp) <= now)) {
        if (firmware_ != nullptr && firmware_->take_probe(qp)) {
            add(qp, {}, {Posted::Kind::probe, 0, {}, now});
            signal(qp, now);
        }
        add_write(qp, *size, now);
    }
    if (end.posted.size() != before) {
        // A QP that stops here must hear back, or it would wait for ever. Its window may shrink at any time.
        const bool may_stop = !size || (firmware_ != nullptr && firmware_->has_moving_window());
        if (end.unsignaled != 0 &&
            (may_stop || end.has_unsignaled_end || now - end.last_signal >= longest_unsignaled))
            signal(qp, now);
        pairs_.post(qp);
        ++work_.posts;
        if (firmware_ != nullptr) firmware_->on_post(qp, now, end.unsignaled == 0);
    }
    return size ? std::optional{firmware_->release(qp)} : std::nullopt;
}

void QpStreams::add_write(std::uint32_t qp, Bytes size, Time now) {
    End& end = ends_[qp];
    const std::uint32_t tag = end.messages.front().tag;
    const bool is_last = (end.messages.front().left -= size) == Bytes{};
    if (is_last) end.messages.pop();

    WriteRequest request{memory_.source(qp, end.position), memory_.target(end.position), size};
    if (memory_.verifies() || (is_last && !laid_[qp].connection.one_sided)) {
        request.immediate = (is_last ? immediate_flag : 0) | static_cast<std::uint32_t>(size.count());
    }
    add(qp, request, {is_last ? Posted::Kind::last_part : Posted::Kind::part, tag, size});
    end.position += size;
    end.unsignaled_bytes += size;
    end.has_unsignaled_end |= is_last;
    work_.data_packets +=
        static_cast<std::uint64_t>(std::max<std::int64_t>(1, divide_up(size.count(), mtu_.count())));
    if (firmware_ != nullptr) firmware_->on_burst(qp, now, size);

    const bool fills_window = firmware_ != nullptr && end.unsignaled_bytes * 4 >= firmware_->window(qp);
    if (end.unsignaled >= depth_ / 4 || fills_window ||
        (is_last && end.unsignaled_bytes >= worth_a_completion))
        signal(qp, now);
}

bool QpStreams::has_notice(const End& end) const {
    return end.clears_owed != 0 || (end.position - end.checked) * 4 >= PayloadMemory::ring_size;
}

void QpStreams::send_notices(std::uint32_t qp, Time now) {
    End& end = ends_[qp];
    const std::uint32_t before = end.posted.size();
    while (has_notice(end) && end.posted.size() < depth_) {
        const std::uint32_t immediate =
            end.clears_owed != 0
                ? std::exchange(end.clears_owed, 0)
                : immediate_flag | static_cast<std::uint32_t>(
                                       (end.position - std::exchange(end.checked, end.position)).count());
        add(qp, {0, 0, notice_size, immediate}, {Posted::Kind::notice});
        if (end.unsignaled >= depth_ / 2) signal(qp, now);
    }
    if (end.posted.size() != before) {
        pairs_.post(qp);
        ++work_.posts;
    }
}

void QpStreams::add(std::uint32_t qp, const WriteRequest& request, const Posted& posted) {
    pairs_.add(qp, request);
    ends_[qp].posted.push(posted);
    ++ends_[qp].unsignaled;
    ++work_.requests;
}

void QpStreams::signal(std::uint32_t qp, Time now) {
    End& end = ends_[qp];
    pairs_.signal_last(qp, std::exchange(end.unsignaled, 0));
    end.unsignaled_bytes = {};
    end.has_unsignaled_end = false;
    end.last_signal = now;
    ++work_.signaled;
}

void QpStreams::take(const WorkDone& done, Time now) {
    const std::uint32_t qp = done.qp;
    if (!done.is_arrival) {
        on_completed(qp, done.value, now);
    } else if (!laid_[qp].sends) {
        on_data(qp, done.value);
    } else if ((done.value & immediate_flag) != 0) {
        ends_[qp].checked += Bytes{done.value & ~immediate_flag};
    } else {
        listener_.on_cleared(qp, done.value);
    }
    if (laid_[qp].sends ? has_messages(qp) : has_notice(ends_[qp])) list(qp);
}

void QpStreams::on_completed(std::uint32_t qp, std::uint32_t count, Time now) {
    End& end = ends_[qp];
    if (firmware_ != nullptr && laid_[qp].sends) {
        // Only the last can be a probe, since each is signaled.
        const Posted& last = end.posted[count - 1];
        if (last.kind == Posted::Kind::probe) {
            firmware_->on_probe_reply(qp, now, last.time);
        } else {
            firmware_->on_acknowledged(qp, now);
        }
    }
    for (; count > 0; --count) {
        const Posted posted = end.posted.pop();
        if (posted.kind > Posted::Kind::last_part) continue;
        end.delivered += posted.size;
        work_.last_delivery = now;
        listener_.on_delivered(posted.tag, posted.size, posted.kind == Posted::Kind::last_part);
    }
}

void QpStreams::on_data(std::uint32_t qp, std::uint32_t immediate) {
    End& end = ends_[qp];
    if (memory_.verifies()) {
        const Bytes size{immediate & ~immediate_flag};
        if (const std::optional<Bytes> wrong = memory_.find_wrong_byte(qp, end.position, size); !wrong) {
            work_.verified += size;
        } else if (work_.payload_errors++ == 0) {
            work_.first_payload_error = fmt::format("byte {} of QP {:#x}, from rank {}", wrong->count(),
                                                    pairs_.number(qp), laid_[qp].peer());
        }
        end.position += size;
    }
    if ((immediate & immediate_flag) != 0 && !laid_[qp].connection.one_sided) listener_.on_received(qp);
}

}  // namespace pcclab
