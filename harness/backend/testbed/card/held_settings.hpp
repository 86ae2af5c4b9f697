// Changing a card so that its old settings come back, however this process ends.
#pragma once

#include "backend/testbed/card/card_settings.hpp"
#include "system/descriptor.hpp"
#include "system/process.hpp"

namespace pcclab {

/// The old values are on disk before anything is written. A second process puts them back if this one is
/// killed; if that is lost too, restore_saved_settings does.
class HeldSettings {
public:
    /// Waits up to `patience` for another process to let go of the port. Throws InputError if none does, or
    /// if a crash has left the port changed.
    HeldSettings(const RdmaPort& port, Time patience);
    HeldSettings(HeldSettings&&) = delete;
    /// Restores, and says on standard error if it could not.
    ~HeldSettings();

    /// Once. Throws InputError.
    void apply(const std::vector<CardChange>& changes);
    /// Throws InputError if a value does not go back. The others do, and the saved file stays.
    void restore();
    /// Leaves the new values, and the saved file for restore_saved_settings.
    void keep();

private:
    void post_guard();
    void dismiss_guard();

    fs::path saved_;
    Descriptor lock_;
    Descriptor to_guard_;
    std::optional<ChildProcess> guard_;
};

/// Where this machine's old values lie: under $XDG_STATE_HOME, or ~/.local/state.
fs::path saved_settings_folder();
std::vector<fs::path> saved_settings_files();

/// Puts back all that was saved on this machine, and returns it. Throws InputError.
std::vector<CardChange> restore_saved_settings();

}  // namespace pcclab
