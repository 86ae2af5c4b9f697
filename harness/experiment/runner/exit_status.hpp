// The statuses with which a command ends, and the messages that go with them.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace pcclab {

struct StoredRun;

/// Where several apply, a command ends with the highest.
namespace exit_status {
inline constexpr int done = 0, check_failed = 1, bad_input = 2, firmware_fault = 3, stalled = 4,
                     internal_error = 70, interrupted = 130;
}  // namespace exit_status

/// A line for the user.
struct UserMessage {
    /// A word such as "warning" or "failed".
    std::string kind;
    std::string text;
};

/// How some work ended: its exit status, and what the user should be told.
struct Conclusion {
    /// Adds a message, and raises the status to `at_least`.
    void add(std::string kind, std::string text, int at_least = exit_status::done);
    /// Adds the messages and the status of another.
    Conclusion& add(const Conclusion& other);
    /// Adds an error if the result folder that was `asked` for had to be `saved` elsewhere. Whoever reads the
    /// folder next would otherwise take an old result for the new one.
    void add_if_moved(const std::filesystem::path& asked, const std::filesystem::path& saved);
    /// Writes a file that comes after long work, unless `path` is empty. If it cannot go there, it goes
    /// beside it if it can, and an error is added.
    void write_output(const std::filesystem::path& path, std::string_view content);

    int status = exit_status::done;
    std::vector<UserMessage> messages;
};

/// Says which of the runs faulted, stalled, were interrupted, failed an [expect] line or drew a warning about
/// their firmware. If there are several runs, each message starts with its run's label.
Conclusion conclude(std::span<const StoredRun> runs);

struct CommandError {
    int status;
    std::string message;
};

/// Describes the std::exception that is being handled, so it must be called from a catch block.
CommandError current_error();

}  // namespace pcclab
