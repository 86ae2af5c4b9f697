#include <exception>
#include <memory>
#include <systemc>

#include "kernel/kernel.hpp"

namespace pcclab::fabric {
namespace {

/// One direction of a link.
class LinkInterface : public virtual sc_core::sc_interface {
public:
    virtual Mailbox& mailbox() = 0;
};

class LinkChannel final : public sc_core::sc_prim_channel, public LinkInterface {
public:
    LinkChannel(const std::string& name, Mailbox& mailbox)
        : sc_prim_channel(name.c_str()), mailbox_(mailbox) {}
    Mailbox& mailbox() override { return mailbox_; }

private:
    Mailbox& mailbox_;
};

/// A device reaches its neighbours through whatever its ports are bound to.
class DeviceModule final : public sc_core::sc_module {
public:
    DeviceModule(const sc_core::sc_module_name& name, Device& device)
        : sc_module(name), in("in"), out("out"), device_(device) {}

    /// Multiports, bound once for each of the device's ports and in their order.
    sc_core::sc_port<LinkInterface, 0, sc_core::SC_ZERO_OR_MORE_BOUND> in;
    sc_core::sc_port<LinkInterface, 0, sc_core::SC_ZERO_OR_MORE_BOUND> out;

private:
    void end_of_elaboration() override {
        for (int port = 0; port < in.size(); ++port) {
            device_.attach(static_cast<std::uint32_t>(port), in[port]->mailbox(), out[port]->mailbox());
        }
    }

    Device& device_;
};

class FabricModule final : public sc_core::sc_module {
public:
    SC_HAS_PROCESS(FabricModule);

    FabricModule(const sc_core::sc_module_name& name, Run& run) : sc_module(name), run_(run) {
        Fabric& fabric = run.fabric();
        for (PortId port = 0; port < fabric.wiring().ports(); ++port) {
            const std::string link =
                "to_" + fabric.device_at(port).name() + "_port" + std::to_string(fabric.local(port));
            links_.push_back(std::make_unique<LinkChannel>(link, fabric.mailbox_into(port)));
        }
        for (Device* device : fabric.devices()) {
            DeviceModule& module =
                *devices_.emplace_back(std::make_unique<DeviceModule>(device->name().c_str(), *device));
            for (PortId port = device->first_port(); port < device->first_port() + device->ports().size();
                 ++port) {
                module.in(*links_[port]);
                module.out(*links_[fabric.wiring().peer(port)]);
            }
        }
        SC_METHOD(run_window);
    }

    void rethrow() const {
        if (error_) std::rethrow_exception(error_);
    }

private:
    /// With no next trigger the kernel runs out of events, and sc_start returns.
    void run_window() {
        try {
            if (!run_.advance()) return;
            next_trigger(sc_core::sc_time::from_value(static_cast<sc_dt::uint64>(run_.now().count())) -
                         sc_core::sc_time_stamp());
        } catch (...) {
            // SystemC would turn it into a report of its own.
            error_ = std::current_exception();
        }
    }

    Run& run_;
    std::vector<std::unique_ptr<LinkChannel>> links_;
    std::vector<std::unique_ptr<DeviceModule>> devices_;
    std::exception_ptr error_;
};

}  // namespace

void run_on_systemc(Run& run) {
    static const FabricModule* top = nullptr;
    if (top != nullptr) throw std::logic_error("SystemC has already run a fabric in this process");
    sc_core::sc_set_time_resolution(1, sc_core::SC_PS);
    // The hierarchy lives as long as the kernel. Taking it apart would cost time in the square of its size.
    top = new FabricModule("fabric", run);
    sc_core::sc_start();
    top->rethrow();
}

}  // namespace pcclab::fabric

/// The SystemC library refers to this from a main() of its own, which is not used.
int sc_main(int /*argc*/, char** /*argv*/) {
    return 1;
}
