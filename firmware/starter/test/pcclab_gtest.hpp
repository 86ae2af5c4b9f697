// A GoogleTest fixture that feeds events to firmware on one emulated NIC, with no fabric. It needs C++17 and
// the pcclab program, which it finds through the PCCLAB variable or the PATH, and nothing else of pcclab's.
#pragma once

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

// CMake's pcclab::gtest names the program that was installed with it.
#ifndef PCCLAB_DEFAULT_PROGRAM
#define PCCLAB_DEFAULT_PROGRAM "pcclab"
#endif

namespace pcclab {

/// A fault of the firmware, or a line that pcclab refused.
struct FirmwareError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Each test gets a NIC of its own. A warning, such as of a division by zero, fails it.
class FirmwareTest : public testing::Test {
protected:
    using Nanoseconds = std::chrono::nanoseconds;

    struct Answer {
        /// False if the firmware has switched this type of event off.
        bool handled = false;
        std::uint32_t rate = 0;
        double gbps = 0;
        bool wants_probe = false;
        std::uint32_t cycles = 0;
        /// These are for firmware that uses pcclab_transport.h. The window is -1 if the handler set none.
        std::int64_t window = -1;
        std::vector<int> paths;
    };

    static constexpr std::uint32_t line_rate = 1U << 20;

    /// `firmware` is an ELF file, a folder of sources, a .c file or a built-in name.
    explicit FirmwareTest(const std::string& firmware, int port_gbps = 400) : port_gbps_(port_gbps) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw FirmwareError("no socket");
        const char* program =
            std::getenv("PCCLAB") != nullptr ? std::getenv("PCCLAB") : PCCLAB_DEFAULT_PROGRAM;
        child_ = fork();
        if (child_ == 0) {
            dup2(ends[1], STDIN_FILENO);
            dup2(ends[1], STDOUT_FILENO);
            execlp(program, program, "firmware", "replay", "-", "--firmware", firmware.c_str(), nullptr);
            _exit(127);
        }
        close(ends[1]);
        socket_ = ends[0];
        ask("ports " + std::to_string(port_gbps) + "Gbps");
    }

    ~FirmwareTest() override {
        close(socket_);
        if (child_ > 0) waitpid(child_, nullptr, 0);
    }

    void TearDown() override {
        if (!allow_warnings) {
            EXPECT_EQ(warnings(), "");
        }
    }

    /// Before anything else.
    void start_clock_at(Nanoseconds time) { ask("clock " + text_of(time)); }
    void wait(Nanoseconds time) { now_ += time; }

    /// Through the firmware's own callback, as in set("step", "10Mbps").
    void set(const std::string& parameter, const std::string& value) {
        if (ask("param " + parameter + ' ' + value) == "refused") throw FirmwareError("refused " + parameter);
    }

    Answer tx(std::uint32_t bytes = 8356, std::uint32_t packets = 2, bool with_probe = false) {
        return event("TX bytes=" + std::to_string(bytes) + " count=" + std::to_string(packets) +
                     (with_probe ? " flags=0x24" : " flags=0x20"));
    }
    Answer cnp(std::uint32_t merged = 1) { return event("CNP count=" + std::to_string(merged)); }
    Answer rtt(Nanoseconds round_trip) { return event("RTT rtt=" + text_of(round_trip)); }
    Answer ack() { return event("ACK"); }
    Answer nack() { return event("NACK subtype=2"); }

    /// These are the events of the UET transport. `received` is the flow's running total of bytes, and `more`
    /// has any other keys of a recording, such as "flags=1" for a mark.
    Answer sack(std::uint32_t received, Nanoseconds round_trip, const std::string& more = "") {
        return event("SACK bytes=" + std::to_string(received) + " rtt=" + text_of(round_trip) + ' ' + more);
    }
    Answer trim(Nanoseconds round_trip, const std::string& more = "") {
        return event("TRIM subtype=1 bytes=4150 rtt=" + text_of(round_trip) + ' ' + more);
    }

    /// Any event of a recording, less its time and flow.
    Answer event(const std::string& line) {
        std::istringstream words{ask(line + " at=" + text_of(now_) + " flow=" + std::to_string(flow))};
        Answer answer;
        answer.handled = static_cast<bool>(words >> answer.rate >> answer.wants_probe >> answer.cycles);
        if (bool starved = false; words >> starved && !words.eof()) words >> answer.window;
        for (int path = 0; words >> path;) answer.paths.push_back(path);
        answer.gbps = port_gbps_ * static_cast<double>(answer.rate) / line_rate;
        return answer;
    }

    /// A field of this flow's context, or a global, as in field("rtt.latest").
    std::int64_t field(const std::string& name) {
        return std::stoll(ask("get " + name + ' ' + std::to_string(flow)));
    }
    std::int64_t counter(const std::string& name) { return std::stoll(ask("counter " + name)); }
    /// Both in hexadecimal. The response is "refused" if the firmware fails the call.
    std::string mailbox(const std::string& request) { return ask("mailbox " + request); }
    std::string warnings() { return ask("warnings"); }

    /// Sends any line of a recording. Throws FirmwareError.
    std::string ask(const std::string& line) const {
        const std::string request = line + '\n';
        send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
        std::string answer;
        for (char c = 0; read(socket_, &c, 1) == 1 && c != '\n';) answer += c == '\t' ? '\n' : c;
        if (answer.empty())
            throw FirmwareError("pcclab did not start: see its message above, or set PCCLAB to its path");
        if (answer.rfind("ok ", 0) != 0) throw FirmwareError(answer);
        return answer.substr(3);
    }

    /// Whose events these are. Each flow has a context of its own.
    std::uint32_t flow = 1;
    bool allow_warnings = false;

private:
    static std::string text_of(Nanoseconds time) { return std::to_string(time.count()) + "ns"; }

    int port_gbps_;
    pid_t child_ = -1;
    int socket_ = -1;
    Nanoseconds now_{};
};

}  // namespace pcclab
