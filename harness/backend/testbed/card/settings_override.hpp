// Changes a card so that its old settings come back, however this process ends.
#pragma once

#include "backend/testbed/card/card_settings.hpp"
#include "system/descriptor.hpp"
#include "system/process.hpp"

namespace pcclab {

/// Saves the old values to disk before it writes any new one. A guard process puts them back if this process
/// is killed. If the guard is lost too, restore_saved_settings() can still do so.
class SettingsOverride {
public:
    /// Locks the port, waiting up to `timeout` for another process to release it. Throws InputError if the
    /// wait runs out, or if a crash has left the port changed.
    SettingsOverride(const RdmaPort& port, Time timeout);
    SettingsOverride(SettingsOverride&&) = delete;
    /// Restores the old values, and says on standard error if it could not.
    ~SettingsOverride();

    /// Writes the new values. Throws InputError.
    void apply(const std::vector<CardChange>& changes);
    /// Throws InputError if a value cannot be restored. The others are restored, and the saved file stays.
    void restore();
    /// Leaves the new values on the card, and the saved file for restore_saved_settings().
    void keep();

private:
    void post_guard();
    void dismiss_guard();

    fs::path saved_;
    FileDescriptor lock_;
    FileDescriptor to_guard_;
    std::optional<ChildProcess> guard_;
};

/// Returns the folder of this machine's saved values, under $XDG_STATE_HOME or ~/.local/state.
fs::path saved_settings_folder();
std::vector<fs::path> saved_settings_files();

/// Restores every setting that was saved on this machine, and returns the changes that it undid. Throws
/// InputError.
std::vector<CardChange> restore_saved_settings();

}  // namespace pcclab
