#include <atomic>
#include <exception>
#include <memory>
#include <systemc>

#include "fabric/run.hpp"
#include "kernel/kernel.hpp"
#include "kernel/tlm_port.hpp"
#include "support/error.hpp"

namespace pcclab::fabric {
namespace {

/// This is one direction of a link.
class LinkInterface : public virtual sc_core::sc_interface {
public:
    virtual FarEnd far_end() const = 0;
};

class LinkChannel final : public sc_core::sc_prim_channel, public LinkInterface {
public:
    LinkChannel(const std::string& name, FarEnd far_end) : sc_prim_channel(name.c_str()), far_end_(far_end) {}
    FarEnd far_end() const override { return far_end_; }

private:
    FarEnd far_end_;
};

/// A device reaches its neighbours through whatever its ports are bound to.
class DeviceModule final : public sc_core::sc_module {
public:
    DeviceModule(const sc_core::sc_module_name& name, Device& device)
        : sc_module(name), in("in"), out("out"), device_(device) {}

    /// These multiports are bound once for each of the device's ports, in their order.
    sc_core::sc_port<LinkInterface, 0, sc_core::SC_ZERO_OR_MORE_BOUND> in;
    sc_core::sc_port<LinkInterface, 0, sc_core::SC_ZERO_OR_MORE_BOUND> out;

private:
    void end_of_elaboration() override {
        for (int port = 0; port < out.size(); ++port) device_.ports()[port].attach(out[port]->far_end());
    }

    Device& device_;
};

std::vector<TlmPort*> find_tlm_ports() {
    std::vector<TlmPort*> found;
    std::vector<sc_core::sc_object*> objects = sc_core::sc_get_top_level_objects();
    for (std::size_t i = 0; i < objects.size(); ++i) {
        if (auto* port = dynamic_cast<TlmPort*>(objects[i])) found.push_back(port);
        const std::vector<sc_core::sc_object*>& children = objects[i]->get_child_objects();
        objects.insert(objects.end(), children.begin(), children.end());
    }
    return found;
}

class FabricModule final : public sc_core::sc_module {
public:
    SC_HAS_PROCESS(FabricModule);

    FabricModule(const sc_core::sc_module_name& name, Run& run)
        : sc_module(name), run_(run), tlm_ports_(find_tlm_ports()) {
        Fabric& fabric = run.fabric();
        for (TlmPort* port : tlm_ports_) port->plug_into(fabric);
        for (PortId port = 0; port < fabric.wiring().ports(); ++port) {
            std::unique_ptr<LinkChannel>& link = links_.emplace_back();
            if (!fabric.owns(port) && !fabric.owns(fabric.wiring().peer(port))) continue;
            const FarEnd end = fabric.end_at(port);
            const std::string device =
                fabric.owns(port) ? fabric.device_at(port).name() : "remote" + std::to_string(end.device);
            link = std::make_unique<LinkChannel>("to_" + device + "_port" + std::to_string(end.port), end);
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
    /// Returns the first time at which a module of the user's can send.
    Time next_outside() const {
        if (tlm_ports_.empty() || !sc_core::sc_pending_activity()) return never;
        return from_sc_time(sc_core::sc_time_stamp() + sc_core::sc_time_to_pending_activity());
    }

    /// The fabric runs a window ahead, and SystemC's clock then catches up.
    void run_window() {
        if (has_ended_) return sc_core::sc_pause();
        try {
            has_ended_ = !run_.advance(next_outside());
        } catch (...) {
            // The error is kept for later, since SystemC would turn it into a report of its own.
            error_ = std::current_exception();
            return sc_core::sc_pause();
        }
        for (TlmPort* port : tlm_ports_) port->schedule_arrivals();
        next_trigger(to_sc_time(run_.now()) - sc_core::sc_time_stamp());
    }

    Run& run_;
    std::vector<std::unique_ptr<LinkChannel>> links_;
    std::vector<std::unique_ptr<DeviceModule>> devices_;
    std::vector<TlmPort*> tlm_ports_;
    bool has_ended_ = false;
    std::exception_ptr error_;
};

}  // namespace

void run_on_systemc_if_unused(Run& run) {
    static std::atomic_flag is_used;
    if (is_used.test_and_set() || sc_core::sc_start_of_simulation_invoked()) {
        if (const std::vector<TlmPort*> ports = find_tlm_ports(); !ports.empty()) {
            throw InputError({ports[0]->name()},
                             "SystemC has already run in this process, so this module cannot run",
                             "make the run with the module the first in its process, and destroy the module "
                             "before the next");
        }
        return run_in_a_loop(run);
    }
    if (sc_core::sc_time(1, sc_core::SC_NS) != to_sc_time(1ns)) {
        throw std::logic_error("pcclab needs SystemC's time resolution to be 1 ps, which is its default");
    }
    // The hierarchy lives as long as the kernel. Taking it apart would cost time in the square of its size.
    static const FabricModule* const top = new FabricModule("fabric", run);
    sc_core::sc_start();
    top->rethrow();
}

}  // namespace pcclab::fabric

/// The SystemC library refers to this from a main() of its own. A program that uses that one has its own
/// sc_main.
[[gnu::weak]] int sc_main(int /*argc*/, char** /*argv*/) {
    return 1;
}
