#include "backend/testbed/launch/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "units/quantity_text.hpp"

namespace pcclab {
namespace {

/// A frame is this mark, a four-byte little-endian length, and the content. Bytes before a mark are skipped,
/// since a login script may print.
constexpr std::string_view frame_mark = "\x7fpcclab\x01";
constexpr std::size_t frame_header = frame_mark.size() + 4;
constexpr std::size_t most_skipped = 1 << 16;

void stop_blocking(const FileDescriptor& file) {
    if (file) fcntl(file.get(), F_SETFL, fcntl(file.get(), F_GETFL) | O_NONBLOCK);
}

}  // namespace

FrameChannel::FrameChannel(FileDescriptor in, FileDescriptor out) : in_(std::move(in)), out_(std::move(out)) {
    stop_blocking(in_);
    stop_blocking(out_);
}

void FrameChannel::send(std::string_view frame, Time timeout) {
    std::string bytes{frame_mark};
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(frame.size() >> shift);
    bytes += frame;
    for (std::string_view rest = bytes; !rest.empty();) {
        const ssize_t count = out_ ? write(out_.get(), rest.data(), rest.size())
                                   : ::send(in_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (count >= 0) {
            rest.remove_prefix(static_cast<std::size_t>(count));
            continue;
        }
        if (errno != EAGAIN && errno != EINTR) throw ChannelLost{"has gone"};
        pollfd wait{out_ ? out_.get() : in_.get(), POLLOUT};
        if (poll(&wait, 1, milliseconds_until(deadline_in(timeout))) == 0) {
            throw ChannelLost{"has read no message for " + rounded_text(timeout)};
        }
    }
}

std::optional<std::size_t> FrameChannel::frame_length() {
    std::size_t start = buffer_.find(frame_mark);
    if (start == std::string::npos) start = buffer_.size() - std::min(buffer_.size(), frame_mark.size() - 1);
    buffer_.erase(0, start);
    skipped_ += start;
    if (skipped_ > most_skipped) throw ChannelLost{"does not speak pcclab's protocol"};
    if (buffer_.size() < frame_header) return std::nullopt;
    std::size_t length = 0;
    for (std::size_t at = frame_header; at-- > frame_mark.size();)
        length = length << 8 | static_cast<std::uint8_t>(buffer_[at]);
    if (length > static_cast<std::size_t>(largest_.count()))
        throw ChannelLost{"sent a message that is too long"};
    return length;
}

std::optional<std::string> FrameChannel::take() {
    while (true) {
        if (const std::optional<std::size_t> length = frame_length();
            length && buffer_.size() >= frame_header + *length) {
            std::string frame = buffer_.substr(frame_header, *length);
            buffer_.erase(0, frame_header + *length);
            return frame;
        }
        std::array<char, 1 << 14> block;
        const ssize_t count = read(in_.get(), block.data(), block.size());
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
        if (count <= 0) throw ChannelLost{"has gone"};
        buffer_.append(block.data(), static_cast<std::size_t>(count));
    }
}

std::optional<std::string> FrameChannel::await(SteadyClock::time_point deadline) {
    while (true) {
        if (std::optional<std::string> frame = take()) return frame;
        pollfd wait{in_.get(), POLLIN};
        if (poll(&wait, 1, milliseconds_until(deadline)) == 0) return std::nullopt;
    }
}

}  // namespace pcclab
