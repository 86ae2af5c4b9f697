#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "loader/firmware.hpp"

namespace pcclab::cores {

using EngineMaker = std::function<std::shared_ptr<const Engine>(const Firmware&)>;

/// One NIC's copy of a firmware. It takes no memory until its first event.
class Instance {
public:
    struct Handled {
        Verdict verdict;
        Work work;
    };

    /// Events carry `slot`; a handler may run `budget` instructions.
    Instance(std::shared_ptr<const Firmware> firmware, std::uint32_t slot, std::uint32_t budget);

    /// Runs the handler to its end. Throws FirmwareFault.
    Handled handle(const Event& event, Context& context);

    /// Starts afresh, perhaps as other firmware. The log and the counts stay.
    void restart(std::shared_ptr<const Firmware> firmware);

    /// Handlers run on what `maker` gives, in place of the fast engine. It is asked again at each restart.
    void use_engine(EngineMaker maker);

    /// Calls `visit(algorithm, counters)` for each port, and for each port of the firmware that ran before a
    /// restart.
    template <class Visit>
    void visit_counters(Visit visit) const {
        const auto visit_slot = [&](const Firmware& firmware, const pcclab_slot& slot) {
            if (const Algorithm* algorithm = firmware.catalog().in_slot(slot_)) {
                visit(*algorithm, std::span{slot.counters, algorithm->counters.size()});
            }
        };
        for (const auto& [firmware, slot] : retired_) visit_slot(*firmware, slot);
        for (std::uint32_t port = 0; port < live_ports(); ++port) visit_slot(*firmware_, live_slot(port));
    }

    const Firmware& firmware() const { return *firmware_; }
    const Log& log() const { return services_.log; }
    Surroundings& surroundings() { return services_.surroundings; }
    const Surroundings& surroundings() const { return services_.surroundings; }

private:
    std::uint32_t live_ports() const { return ram_.empty() ? 0 : firmware_->ports(); }
    const pcclab_slot& live_slot(std::uint32_t port) const;
    [[noreturn]] void fail(const Outcome& outcome, const Event& event) const;

    std::shared_ptr<const Firmware> firmware_;
    EngineMaker engine_maker_;
    std::shared_ptr<const Engine> engine_;
    std::vector<std::uint8_t> ram_;
    Call call_;
    std::uint32_t slot_;
    Services services_;
    std::vector<std::pair<std::shared_ptr<const Firmware>, pcclab_slot>> retired_;
};

}  // namespace pcclab::cores
