// Source-level debugging of firmware with GDB, in a run or a replay.
#pragma once

#include <functional>
#include <set>
#include <tuple>

#include "devtools/gdb/gdb_link.hpp"
#include "devtools/gdb/history.hpp"
#include "devtools/handler_filter.hpp"
#include "system/files.hpp"

namespace pcclab {

/// Shows GDB the handlers that match a filter, as one program that is entered again and again. The caller
/// that raised the event waits while the program is stopped, so simulated time stands still.
class Debugger final : public cores::FirmwareMonitor, cores::Tracer {
public:
    /// Only the handlers of `builds` can match. `announce` tells the user how to connect, when the first
    /// matching handler is about to run.
    Debugger(int port, HandlerFilter filter, std::set<const cores::Image*> builds,
             std::function<void(const std::string&)> announce)
        : link_(port),
          filter_(std::move(filter)),
          builds_(std::move(builds)),
          announce_(std::move(announce)) {}

    /// Attaches this to a NIC's optimised and checked builds.
    void attach_to(cores::Instance& nic);

    Tracer* before(cores::Instance& nic, const cores::Event& event) override;
    void after(cores::Instance& nic, const cores::FinishedHandler& handler) override;
    /// Tells GDB that the program has ended. Returns false if no handler matched the filter.
    bool finish(bool firmware_faulted);

private:
    /// The types of GDB's `Z` packet, with GDB's numbers.
    enum class PointType : std::uint8_t {
        breakpoint = 0,
        hardware_breakpoint = 1,
        write = 2,
        read = 3,
        access = 4
    };

    void before(cores::Address pc, std::span<std::uint64_t, 32> registers, cores::Memory memory,
                cores::CallCost so_far) override;
    void connect();
    void detach();
    /// Returns whether a handler before the first stop is kept, for GDB to go back to.
    bool is_in_past(const cores::Instance& nic, const cores::Event& event) const;
    /// These two return what GDB sees, which is the history's while it looks at the past.
    const History::Registers& shown_registers() const {
        return history_.is_at_present() ? registers_ : history_.registers();
    }
    cores::Memory shown_memory();
    std::optional<std::string> watchpoint_hit();
    /// These two move through the history, and return why they stopped. The second returns nothing on coming
    /// back to the present, from where the program runs on.
    std::string go_back();
    std::optional<std::string> go_forward();
    void report_stop(const std::string& reason);
    /// Serves GDB until it lets the program go on.
    void stop(const std::string& reason);
    std::string answer(std::string_view packet);
    std::string query(std::string_view packet);
    std::string read_memory(cores::Address address, std::uint64_t size);
    std::string write_memory(cores::Address address, std::string_view hex);
    /// Lets a change that GDB has made reach the history, and reach the run from a checked build.
    void note_write();
    std::string monitor(const std::string& command);
    std::string location_text() const;
    fs::path elf_path() const { return folder_.path() / "firmware.elf"; }

    GdbLink link_;
    HandlerFilter filter_;
    std::set<const cores::Image*> builds_;
    std::function<void(const std::string&)> announce_;
    TemporaryFolder folder_;
    std::shared_ptr<const cores::Image> image_;
    bool has_connected_ = false;
    bool attached_ = false;
    /// Whether GDB has resumed the program, and waits to hear why it stopped.
    bool running_ = false;
    bool stepping_ = true;
    bool interrupted_ = false;
    bool has_trapped_ = false;
    /// GDB was last told where the call of this number is.
    std::uint64_t call_told_ = 0;
    std::uint64_t handlers_ = 0;
    std::set<cores::Address> breakpoints_;
    std::set<std::tuple<PointType, cores::Address, std::uint64_t>> watchpoints_;

    /// This is the NIC of the matching handler, while one runs.
    cores::Instance* nic_ = nullptr;
    /// If `nic_` runs a checked build, this is the NIC whose handler it repeats.
    cores::Instance* optimised_ = nullptr;
    /// This is a copy of x0 to x31 and the pc, so that GDB can still read them after a trap.
    History::Registers registers_{};
    History history_;
    const cores::Image* image_of_history_ = nullptr;
};

}  // namespace pcclab
