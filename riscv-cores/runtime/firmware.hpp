// Starting a firmware: running its init, and writing its parameters.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/fast_engine.hpp"
#include "runtime/event.hpp"
#include "runtime/host_call.hpp"

namespace pcclab::cores {

/// A firmware that has started: its init has run, and its memory is what each NIC begins with.
/// All NICs with the same image, ports and parameters share one.
class Firmware {
public:
    /// `ports` are the NIC's port rates, and `threads` run its handlers. `tracer` sees the start and the
    /// host's calls. Throws FirmwareFault if the firmware faults while it starts.
    Firmware(std::shared_ptr<const Image> image, std::span<const Rate> ports,
             std::uint32_t threads = default_threads, Tracer* tracer = nullptr);
    Firmware(Firmware&&) = delete;

    /// Makes a call of the host. Returns false if the firmware refuses it. Throws FirmwareFault.
    [[nodiscard]] bool take(const HostCall& call);
    /// Writes a parameter on every port, through the firmware's own callback.
    [[nodiscard]] bool set_parameter(std::uint32_t slot, std::uint32_t id, std::uint32_t value) {
        return take(ParameterWrite{slot, id, value});
    }

    const Image& image() const { return *image_; }
    const std::shared_ptr<const Image>& shared_image() const { return image_; }
    const FastEngine& engine() const { return *engine_; }
    const Catalog& catalog() const { return catalog_; }
    const ByteString& ram() const { return ram_; }
    const Log& log() const { return services_.log; }
    const std::vector<Histogram>& histograms() const { return services_.histograms; }
    const std::vector<BadCall>& bad_calls() const { return services_.bad_calls; }
    Address service_handler() const { return services_.service_handler; }
    std::uint32_t threads() const { return services_.threads; }
    /// Returns the host's calls so far, in order.
    const std::vector<HostCall>& calls() const { return calls_; }
    const std::vector<Rate>& port_rates() const { return ports_; }
    std::uint32_t ports() const { return static_cast<std::uint32_t>(ports_.size()); }
    /// Only firmware that has declared so takes the events of UET, and it takes none of RoCE's but TX.
    bool takes(EventType type) const { return (disabled_events_ >> static_cast<int>(type) & 1) == 0; }

    /// Returns the checked build, which has started and has taken the same calls. It is null if the image has
    /// none, or if it faulted in one of those.
    std::shared_ptr<const Firmware> checked() const { return checked_fault_.empty() ? checked_ : nullptr; }
    /// These return the checked build's bad calls so far, and the message of its fault if it had one.
    std::span<const BadCall> checked_bad_calls() const;
    const std::string& checked_fault() const { return checked_fault_; }

private:
    struct NotStarted {};

    Firmware(NotStarted /*unused*/, std::shared_ptr<const Image> image, std::span<const Rate> ports,
             std::uint32_t threads, Tracer* tracer);
    void start();
    /// Has the checked build repeat what this one has just done.
    void repeat_checked(const std::function<void(Firmware&)>& action);
    FirmwareCaller caller() { return {*image_, *engine_, ports(), ram_, services_, tracer_}; }

    std::shared_ptr<const Image> image_;
    std::uint32_t disabled_events_ = 0;
    std::unique_ptr<const FastEngine> engine_;
    ByteString ram_;
    Catalog catalog_;
    RuntimeServices services_;
    std::vector<Rate> ports_;
    std::vector<HostCall> calls_;
    Tracer* tracer_;
    std::shared_ptr<Firmware> checked_;
    std::string checked_fault_;
};

}  // namespace pcclab::cores
