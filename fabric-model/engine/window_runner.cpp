#include "engine/window_runner.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

namespace pcclab::fabric {
namespace {

constexpr std::size_t group_size = 64;

}  // namespace

WindowRunner::WindowRunner(std::vector<ScheduledDevice*> devices, std::size_t servers,
                           std::span<WorkingSet> working_sets, ThreadOptions threading)
    : devices_(std::move(devices)),
      servers_(servers),
      working_sets_(working_sets),
      threading_(threading),
      next_(devices_.size(), never),
      group_next_((devices_.size() + group_size - 1) / group_size, never),
      due_bits_(group_next_.size()),
      last_arrivals_(devices_.size()) {
    assert(working_sets.size() == devices_.size() && "each device must have a working set");
    const auto threads =
        static_cast<std::uint32_t>(std::min<std::size_t>(threading.threads, devices_.size()));
    do {
        workers_.push_back(std::make_unique<Worker>(devices_.size()));
        outboxes_.push_back(&workers_.back()->outbox);
    } while (workers_.size() < threads);
    for (ScheduledDevice* device : devices_) {
        if (device != nullptr) device->set_outbox(workers_[0]->outbox);
    }
    if (threads > 1) pool_.emplace(threads - 1, [this](std::uint32_t worker) { work(worker); });
}

void WindowRunner::run(Window window) {
    assert(window.start <= next_event() && "nothing may be due before the window");
    assert(window.end - window.start <= window.lookahead &&
           "no packet may arrive in the window that sends it");
    constexpr std::size_t blocks_in_cache = 256;
    std::size_t blocks = 0;
    for (const auto& worker : workers_) blocks += worker->outbox.blocks_filled();
    window_ = window;
    prefetches_ = blocks > blocks_in_cache;
    find_due();
    // In a very large fabric, to wake a device that has no packets is as much work as several blocks.
    constexpr std::size_t devices_in_cache = 1024;
    constexpr std::size_t blocks_for_a_device = 12;
    if (devices_.size() > devices_in_cache) blocks += blocks_for_a_device * due_.size();
    if (pool_ && blocks >= threading_.min_blocks_to_share) {
        assign_devices(workers_.size());
        pool_->run();
    } else {
        assign_devices(1);
        work(0);
    }
    for (std::size_t worker = 0; worker < workers_.size(); ++worker) {
        if (workers_[worker]->error) std::rethrow_exception(workers_[worker]->error);
        deliver_bodies(workers_[worker]->outbox);
        if (worker != 0) workers_[worker]->outbox.share_blocks_with(workers_[worker - 1]->outbox);
    }
    for (std::size_t group = 0; group < due_bits_.size(); ++group) {
        if (std::exchange(due_bits_[group], 0) != 0) update_group(group);
    }
}

/// A device whose mailbox has packets runs even if none is due, so that the mailbox is empty for the next
/// window.
void WindowRunner::find_due() {
    for (const auto& worker : workers_) {
        const std::span<const std::uint64_t> posted = worker->outbox.swap_mailboxes();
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

/// As far as possible a thread gets the same devices from one window to the next. Servers come last, since
/// small tasks let the threads finish together.
void WindowRunner::assign_devices(std::size_t workers) {
    const auto first_switch = std::ranges::lower_bound(due_, servers_);
    for (std::size_t index = 0; index < workers_.size(); ++index) {
        Worker& worker = *workers_[index];
        worker.due.clear();
        worker.taken.store(0, std::memory_order_relaxed);
        if (index >= workers) continue;
        for (const std::span<std::uint32_t> kind :
             {std::span{first_switch, due_.end()}, {due_.begin(), first_switch}}) {
            const std::size_t from = kind.size() * index / workers;
            const std::span<const std::uint32_t> share =
                kind.subspan(from, kind.size() * (index + 1) / workers - from);
            worker.due.insert(worker.due.end(), share.begin(), share.end());
        }
        if (threading_.backwards) std::ranges::reverse(worker.due);
    }
}

std::uint32_t WindowRunner::take_device(std::size_t own, std::size_t& lists_done) {
    for (; lists_done < workers_.size(); ++lists_done) {
        Worker& worker =
            *workers_[own + lists_done - (own + lists_done < workers_.size() ? 0 : workers_.size())];
        const std::size_t place = worker.taken.fetch_add(1, std::memory_order_relaxed);
        if (place < worker.due.size()) return worker.due[place];
    }
    return no_device;
}

/// Devices are taken two ahead of their turn, so that their memory is on its way while others run.
void WindowRunner::work(std::size_t own) {
    Worker& worker = *workers_[own];
    std::size_t lists_done = 0;
    const auto take = [&] { return take_device(own, lists_done); };
    try {
        if (!prefetches_) {
            for (std::uint32_t device = take(); device != no_device; device = take())
                run_device(worker, device, {});
            return;
        }
        for (std::uint32_t device = take(), next = take(); device != no_device;) {
            const std::uint32_t after = take();
            if (after != no_device) {
                const std::span<const void* const> list = lines_to_prefetch(after);
                for (std::size_t i = 0; i < list.size(); i += cache_line / sizeof(void*))
                    __builtin_prefetch(&list[i]);
                for (const auto& sender : workers_) sender->outbox.prefetch_last_block(after);
            }
            Prefetcher prefetcher;
            if (next != no_device) {
                prefetcher = Prefetcher{lines_to_prefetch(next)};
                for (const auto& sender : workers_) sender->outbox.prefetch_earlier_blocks(next);
            }
            run_device(worker, device, prefetcher);
            device = std::exchange(next, after);
        }
    } catch (...) {
        worker.error = std::current_exception();
    }
}

/// A device that takes in few packets touches little of its working set, so only the start of that is worth
/// it.
std::span<const void* const> WindowRunner::lines_to_prefetch(std::uint32_t index) const {
    constexpr std::size_t lines_for_each_arrival = 16;
    const std::span<const void* const> lines = working_sets_[index].lines();
    return lines.first(std::min(lines.size(), lines_for_each_arrival * last_arrivals_[index]));
}

void WindowRunner::run_device(Worker& worker, std::uint32_t index, Prefetcher prefetcher) {
    ScheduledDevice& device = *devices_[index];
    for (const auto& sender : workers_)
        sender->outbox.hand_over(index, worker.outbox, worker.buffer.incoming);
    device.set_outbox(worker.outbox);
    const WorkingSet::Scope scope{working_sets_[index]};
    Arrivals arrivals{device.inbox().collect(worker.buffer, window_), prefetcher};
    last_arrivals_[index] = static_cast<std::uint32_t>(arrivals.remaining().size());
    next_[index] = device.run(arrivals, window_);
}

/// A body reaches its receiver when the window ends, which is before its packet does.
void WindowRunner::deliver_bodies(Outbox& outbox) {
    for (auto& [receiver, body] : outbox.bodies()) {
        if (devices_[receiver] != nullptr) devices_[receiver]->probe_bodies().insert(std::move(body));
    }
    std::erase_if(outbox.bodies(), [&](const auto& sent) { return devices_[sent.first] != nullptr; });
}

void WindowRunner::update_group(std::size_t group) {
    const std::size_t first = group * group_size;
    group_next_[group] =
        std::ranges::min(std::span{next_}.subspan(first, std::min(group_size, next_.size() - first)));
}

Time WindowRunner::next_event() const {
    Time next = never;
    for (const Time time : group_next_) next = std::min(next, time);
    for (const auto& worker : workers_) next = std::min(next, worker->outbox.earliest());
    return next;
}

void WindowRunner::refresh() {
    for (std::size_t index = 0; index < devices_.size(); ++index)
        next_[index] = devices_[index] != nullptr ? devices_[index]->next_event() : never;
    for (std::size_t group = 0; group < group_next_.size(); ++group) update_group(group);
}

void WindowRunner::refresh(std::uint32_t device) {
    const Time before = std::exchange(next_[device], devices_[device]->next_event());
    Time& of_group = group_next_[device / group_size];
    of_group = std::min(of_group, next_[device]);
    if (next_[device] > before) update_group(device / group_size);
}

void WindowRunner::empty_outboxes(Time now, Time lookahead) {
    Worker& own = *workers_[0];
    for (Outbox* outbox : outboxes_) outbox->swap_mailboxes();
    for (std::uint32_t index = 0; index < devices_.size(); ++index) {
        if (devices_[index] == nullptr) continue;
        const WorkingSet::Scope scope{working_sets_[index]};
        for (Outbox* outbox : outboxes_) outbox->hand_over(index, own.outbox, own.buffer.incoming);
        devices_[index]->inbox().collect(own.buffer, {now, now, lookahead});
    }
    refresh();
}

Bytes WindowRunner::bytes_in_flight() const {
    Bytes total;
    for (const auto& worker : workers_) total += worker->outbox.bytes_in_flight();
    for (const ScheduledDevice* device : devices_) {
        if (device != nullptr) total += device->inbox().bytes_in_flight();
    }
    return total;
}

}  // namespace pcclab::fabric
