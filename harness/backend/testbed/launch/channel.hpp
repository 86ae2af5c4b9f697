// Whole messages over a stream, such as a socket or ssh's standard input and output.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "system/descriptor.hpp"
#include "system/machine.hpp"

namespace pcclab {

/// The other end has gone, is silent, or talks nonsense. The text follows that end's name.
class ChannelLost : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class FrameChannel {
public:
    static constexpr Bytes largest_frame = 1_GB;

    /// Without an `out`, `in` is a socket and goes both ways.
    explicit FrameChannel(Descriptor in, Descriptor out = {});

    int readable_file() const { return in_.get(); }
    /// No longer frame is taken, or even stored.
    void limit_frames(Bytes largest) { largest_ = largest; }

    /// Throws ChannelLost.
    void send(std::string_view frame, Time patience);
    /// The next frame, if it is all here. Throws ChannelLost, once the frames before the loss are taken.
    std::optional<std::string> take();
    /// Nothing if the deadline comes first. Throws ChannelLost.
    std::optional<std::string> await(SteadyClock::time_point deadline);

    /// The other end sees this close only when this process has ended.
    void close_at_exit() { in_.release(); }

private:
    /// Nothing until a frame's header is at the start of the buffer.
    std::optional<std::size_t> frame_length();

    Descriptor in_;
    Descriptor out_;
    Bytes largest_ = largest_frame;
    std::string buffer_;
    std::size_t skipped_ = 0;
};

}  // namespace pcclab
