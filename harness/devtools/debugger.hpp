#pragma once

#include <functional>
#include <set>
#include <tuple>

#include "devtools/focus.hpp"
#include "devtools/gdb_link.hpp"
#include "system/files.hpp"

namespace pcclab {

/// Shows GDB the handlers in focus as one program that is entered again and again. Whoever raised the event
/// waits while it is stopped, so simulated time stands still.
class Debugger final : public cores::Monitor, cores::Tracer {
public:
    /// `announce` tells the user how to connect, when the first handler in focus is about to run.
    Debugger(int port, const Focus& focus, std::function<void(const std::string&)> announce)
        : link_(port), focus_(focus), announce_(std::move(announce)) {}

    Tracer* before(cores::Instance& nic, const cores::Event& event) override;
    void after(cores::Instance& nic, const cores::Handling& handling) override;
    /// Tells GDB that the program has ended. False if no handler was in focus.
    bool finish(int status);

private:
    /// GDB's numbers.
    enum class Point : std::uint8_t { breakpoint, hardware_breakpoint, write, read, access };

    void before(cores::Address pc, std::span<std::uint64_t, 32> registers, cores::Memory memory,
                cores::Work so_far) override;
    void connect();
    void detach();
    std::optional<std::string> watchpoint_hit(cores::Memory memory) const;
    /// Serves GDB until it lets the program go on.
    void stop(const std::string& reason);
    std::string answer(std::string_view packet);
    std::string query(std::string_view packet);
    std::string read_memory(cores::Address address, std::uint64_t size) const;
    std::string write_memory(cores::Address address, std::string_view hex) const;
    std::string monitor(const std::string& command);
    std::string whereabouts() const;
    fs::path elf_path() const { return folder_.path() / "firmware.elf"; }

    GdbLink link_;
    Focus focus_;
    std::function<void(const std::string&)> announce_;
    TemporaryFolder folder_;
    std::shared_ptr<const cores::Image> image_;
    bool attached_ = false;
    /// GDB has let the program go, and waits to hear why it stopped.
    bool running_ = false;
    bool stepping_ = true;
    bool interrupted_ = false;
    bool has_said_where_ = false;
    std::uint64_t handlers_ = 0;
    std::set<cores::Address> breakpoints_;
    std::set<std::tuple<Point, cores::Address, std::uint64_t>> watchpoints_;

    /// The handler in focus, if one runs.
    cores::Instance* nic_ = nullptr;
    cores::Event event_;
    /// x0 to x31, and the pc. A copy, so that it is still there after a trap.
    std::array<std::uint64_t, 33> registers_{};
};

}  // namespace pcclab
