// What one NIC's firmware was given, as text that a person can read and edit. docs/firmware/debugging.md has
// the format.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "nic/nic_settings.hpp"
#include "runtime/instance.hpp"
#include "support/error.hpp"
#include "system/files.hpp"

namespace pcclab {

inline constexpr std::string_view recording_magic = "pcclab-replay";
inline constexpr int recording_format = 1;

namespace step {

/// Raises one event.
struct HandleEvent {
    Time at{};
    cores::Event event;
    std::uint32_t core = 0;
    /// These are the port counters, by port. They are recorded only for firmware that reads them.
    std::vector<cores::PortTraffic> traffic;
    /// This is what the firmware answered when the event was recorded.
    std::optional<cores::CcResult> result;
    /// This is what the flow had sent in all, if that is not 0. It is recorded only for firmware that reads
    /// it.
    std::uint32_t flow_sent = 0;
};

/// Writes a parameter. It goes by name and in the parameter's unit, so that the step outlives a change to the
/// firmware.
struct WriteParameter {
    std::string name;
    std::string value;
};

struct SetContext {
    std::uint32_t flow;
    /// Words after the twelfth lie past the end of the context.
    std::vector<std::uint32_t> words;
};

struct SetGlobal {
    std::string symbol;
    std::uint64_t offset;
    cores::ByteString bytes;
};

struct Restart {};

/// Lets the flow send alone on an idle path, until its rate recovers or shows that it never will. The file's
/// word for this step is `calm`.
struct RunAlone {
    std::uint32_t flow;
};

}  // namespace step

struct ReplayStep {
    std::variant<step::HandleEvent, step::WriteParameter, cores::MailboxCall, cores::ServiceCall,
                 step::SetContext, step::SetGlobal, step::Restart, step::RunAlone>
        action;
    /// The line is 0 if the step was not read from a file.
    std::size_t line = 0;
};

/// The NIC that a recording was made on, as its heading describes it.
struct NicSetup {
    cores::Timestamp timestamp_at(Time time) const {
        return static_cast<cores::Timestamp>(to_nanoseconds(time + clock)) & ~1U;
    }

    std::vector<Rate> ports{400_Gbps};
    std::uint32_t slot = 0;
    std::uint32_t budget = cores::ClusterSettings{}.instruction_budget;
    /// What the NIC's clock reads at time 0.
    Time clock{};
    fabric::ProbeKind probe = fabric::ProbeKind::rtt;
    /// Only firmware with sets of counters depends on this, so it is recorded only for that.
    std::uint32_t threads = cores::default_threads;
    /// The firmware declares a context of this size.
    std::uint32_t context_bytes = sizeof(cores::Context);
    cores::ContextOverrun context_overrun = cores::ContextOverrun::fault;
};

struct Recording {
    /// Throws InputError.
    static Recording read(const fs::path& path);
    /// Records one handler, with the context and the globals as that handler found them.
    static Recording of(const cores::NicSnapshot& snapshot, fabric::ProbeKind probe);

    /// Returns the path of `firmware`, for a recording at `path`. Throws InputError if there is no such file.
    std::string firmware_beside(const fs::path& path) const;

    std::string text() const { return heading() + steps_text() + "end\n"; }
    /// Returns the lines that come before the steps.
    std::string heading() const;
    std::string steps_text() const;

    std::string comment;
    /// The ELF file that was recorded, relative to the recording's folder.
    std::string firmware;
    NicSetup setup;
    std::vector<ReplayStep> steps;
};

/// Parses a recording a line at a time.
class RecordingReader {
public:
    /// Takes the words of one line, which has at least one. It adds to the setup, or returns a step. Throws
    /// InputError.
    std::optional<ReplayStep> take(const std::vector<std::string_view>& words, const Origin& origin);

    /// This holds the heading that has been read. Its steps stay empty.
    Recording recording;

private:
    bool take_setup(const std::vector<std::string_view>& words, const Origin& origin);

    bool has_steps_ = false;
    Time now_{};
};

std::size_t count_events(const Recording& recording);
step::HandleEvent step_of(const cores::Event& event, const cores::NicState& nic_state,
                          std::size_t counted_ports);
ReplayStep step_of(const cores::HostCall& call, const cores::Firmware& firmware);
/// Returns a step's line, without the line end.
std::string line_of(const ReplayStep& step, const NicSetup& setup);

/// A UET event that does not say has these, which are the NIC's defaults.
inline constexpr std::uint16_t usual_uet_packet = 4150;
inline constexpr std::uint8_t usual_entropy_bits = 6;

/// Returns a result as a recording has it, such as "rate=4096 probe=1".
std::string keys_of(const cores::CcResult& result);

}  // namespace pcclab
