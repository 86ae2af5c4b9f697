// Carries whole messages over a stream, such as a socket or ssh's standard input and output.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "system/descriptor.hpp"
#include "system/machine.hpp"

namespace pcclab {

/// The other end has gone, is silent, or breaks the protocol. The text is worded to follow that end's name.
class ChannelLost : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class FrameChannel {
public:
    static constexpr Bytes largest_frame = 1_GB;

    /// Without an `out`, `in` must be a socket, and is used both ways.
    explicit FrameChannel(FileDescriptor in, FileDescriptor out = {});

    int readable_file() const { return in_.get(); }
    /// A frame that announces a greater length is refused before it is stored.
    void limit_frames(Bytes largest) { largest_ = largest; }

    /// Throws ChannelLost if the other end has gone, or reads nothing for `timeout`.
    void send(std::string_view frame, Time timeout);
    /// Returns the next frame if all of it has arrived. Throws ChannelLost, but only once the frames before
    /// the loss are taken.
    std::optional<std::string> take();
    /// Waits for the next frame, and returns nothing if the deadline comes first. Throws ChannelLost.
    std::optional<std::string> await(SteadyClock::time_point deadline);

    /// Keeps the channel open until this process exits.
    void close_at_exit() { in_.release(); }

private:
    /// Skips to the next frame and returns its length, or nothing until its header has arrived.
    std::optional<std::size_t> frame_length();

    FileDescriptor in_;
    FileDescriptor out_;
    Bytes largest_ = largest_frame;
    std::string buffer_;
    std::size_t skipped_ = 0;
};

}  // namespace pcclab
