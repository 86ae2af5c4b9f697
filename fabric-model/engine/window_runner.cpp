#include "engine/window_runner.hpp"

#include <algorithm>
#include <bit>

namespace pcclab::fabric {
namespace {

constexpr std::size_t group_size = 64;

}  // namespace

WindowRunner::WindowRunner(std::span<Device* const> devices, std::size_t servers, ThreadOptions threading)
    : devices_(devices),
      servers_(servers),
      threading_(threading),
      next_(devices.size(), never),
      group_next_((devices.size() + group_size - 1) / group_size, never),
      due_bits_(group_next_.size()),
      habits_(devices.size()) {
    const auto threads = static_cast<std::uint32_t>(std::min<std::size_t>(threading.threads, devices.size()));
    do {
        lanes_.push_back(std::make_unique<Lane>(devices.size()));
    } while (lanes_.size() < threads);
    for (Device* device : devices) device->send_with(lanes_[0]->courier);
    if (threads > 1) pool_.emplace(threads - 1, [this](std::uint32_t lane) { work(lane); });
}

void WindowRunner::run(Window window) {
    constexpr std::size_t parcels_in_cache = 256;
    std::size_t parcels = 0;
    for (const auto& lane : lanes_) parcels += lane->courier.parcels_filled();
    window_ = window;
    fetches_ahead_ = parcels > parcels_in_cache;
    find_due();
    if (pool_ && parcels >= threading_.least_shared) {
        deal(lanes_.size());
        pool_->run();
    } else {
        deal(1);
        work(0);
    }
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
        if (lanes_[lane]->error) std::rethrow_exception(lanes_[lane]->error);
        if (lane != 0) lanes_[lane]->courier.share_parcels_with(lanes_[lane - 1]->courier);
    }
    for (std::size_t group = 0; group < due_bits_.size(); ++group) {
        if (std::exchange(due_bits_[group], 0) != 0) update_group(group);
    }
}

/// A device that has post runs even if none of it is due, so that its bag is empty for the window after.
void WindowRunner::find_due() {
    for (const auto& lane : lanes_) {
        const std::span<const std::uint64_t> posted = lane->courier.turn();
        for (std::size_t group = 0; group < posted.size(); ++group) due_bits_[group] |= posted[group];
    }
    due_.clear();
    for (std::size_t group = 0; group < due_bits_.size(); ++group) {
        const std::size_t first = group * group_size;
        std::uint64_t& bits = due_bits_[group];
        if (group_next_[group] < window_.end) {
            for (std::size_t i = 0; i < std::min(group_size, next_.size() - first); ++i) {
                bits |= std::uint64_t{next_[first + i] < window_.end} << i;
            }
        }
        for (std::uint64_t left = bits; left != 0; left &= left - 1) {
            due_.push_back(static_cast<std::uint32_t>(first + std::countr_zero(left)));
        }
    }
}

/// A lane gets the same devices from one window to the next, as far as can be. Servers come last, since small
/// tasks even out the threads' ends.
void WindowRunner::deal(std::size_t lanes) {
    const auto first_switch = std::ranges::lower_bound(due_, servers_);
    for (std::size_t index = 0; index < lanes_.size(); ++index) {
        Lane& lane = *lanes_[index];
        lane.due.clear();
        lane.taken.store(0, std::memory_order_relaxed);
        if (index >= lanes) continue;
        for (const std::span<std::uint32_t> kind :
             {std::span{first_switch, due_.end()}, {due_.begin(), first_switch}}) {
            const std::size_t from = kind.size() * index / lanes;
            const std::span<const std::uint32_t> share =
                kind.subspan(from, kind.size() * (index + 1) / lanes - from);
            lane.due.insert(lane.due.end(), share.begin(), share.end());
        }
        if (threading_.backwards) std::ranges::reverse(lane.due);
    }
}

std::uint32_t WindowRunner::take_device(std::size_t own, std::size_t& lanes_done) {
    for (; lanes_done < lanes_.size(); ++lanes_done) {
        Lane& lane = *lanes_[own + lanes_done - (own + lanes_done < lanes_.size() ? 0 : lanes_.size())];
        const std::size_t place = lane.taken.fetch_add(1, std::memory_order_relaxed);
        if (place < lane.due.size()) return lane.due[place];
    }
    return no_device;
}

/// Devices are taken two ahead of their turn, so that their memory is on its way while others run.
void WindowRunner::work(std::size_t own) {
    Lane& lane = *lanes_[own];
    std::size_t lanes_done = 0;
    const auto take = [&] { return take_device(own, lanes_done); };
    try {
        if (!fetches_ahead_) {
            for (std::uint32_t device = take(); device != no_device; device = take())
                run_device(lane, device);
            return;
        }
        for (std::uint32_t device = take(), next = take(); device != no_device;) {
            const std::uint32_t after = take();
            if (after != no_device) {
                habits_[after].footprint.fetch_list();
                for (const auto& sender : lanes_) sender->courier.fetch_last(after);
            }
            if (next != no_device) {
                devices_[device]->ahead().begin(habits_[next].footprint.lines());
                for (const auto& sender : lanes_) sender->courier.fetch_earlier(next);
            }
            run_device(lane, device);
            device = std::exchange(next, after);
        }
    } catch (...) {
        lane.error = std::current_exception();
    }
}

void WindowRunner::run_device(Lane& lane, std::uint32_t index) {
    Device& device = *devices_[index];
    for (const auto& sender : lanes_) sender->courier.hand_over(index, lane.courier, lane.desk.post);
    device.send_with(lane.courier);
    next_[index] = device.run(device.inbox().collect(lane.desk, window_), window_);
    device.ahead().fetch_rest();

    constexpr std::uint32_t runs_for_each_outline = 16;
    if (PrefetchPlan& habit = habits_[index]; fetches_ahead_ && habit.runs_left-- == 0) {
        habit.runs_left = runs_for_each_outline;
        habit.footprint.clear();
        device.outline(habit.footprint, window_.start - 2 * window_.lookahead);
    }
}

void WindowRunner::update_group(std::size_t group) {
    const std::size_t first = group * group_size;
    group_next_[group] =
        std::ranges::min(std::span{next_}.subspan(first, std::min(group_size, next_.size() - first)));
}

Time WindowRunner::next_event() const {
    Time next = never;
    for (const Time time : group_next_) next = std::min(next, time);
    for (const auto& lane : lanes_) next = std::min(next, lane->courier.earliest());
    return next;
}

void WindowRunner::refresh() {
    for (std::size_t index = 0; index < devices_.size(); ++index)
        next_[index] = devices_[index]->next_event();
    for (std::size_t group = 0; group < group_next_.size(); ++group) update_group(group);
}

Bytes WindowRunner::bytes_in_flight() const {
    Bytes total;
    for (const auto& lane : lanes_) total += lane->courier.bytes_in_flight();
    for (const Device* device : devices_) total += device->inbox().bytes_in_flight();
    return total;
}

}  // namespace pcclab::fabric
