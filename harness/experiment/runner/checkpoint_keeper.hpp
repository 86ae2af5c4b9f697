// Keeps the checkpoints of one run in a folder, within bounds, and finds the one to start from.
#pragma once

#include "backend/common/checkpoint_options.hpp"

namespace pcclab {

/// The checkpoints that a run may start from.
struct CheckpointSource {
    fs::path folder;
    /// A branch has the run_identity() of its original here.
    std::string identity;
    /// No later one is used. The time is on the scenario's clock.
    Time limit = never;
};

class CheckpointKeeper {
public:
    using Note = std::function<void(const std::string&)>;

    /// Beyond either of these, every other checkpoint is removed and the interval is doubled.
    static constexpr std::size_t most_checkpoints = 32;
    static constexpr Bytes most_bytes = 4_GB;

    /// `make_folder` is called when the first is to be kept, and returns the folder for them.
    CheckpointKeeper(const Scenario& scenario, std::function<fs::path()> make_folder, Note note);

    /// The options refer to this object. They do nothing on a back end that simulates no packets.
    CheckpointOptions options(Time every, std::optional<CheckpointSource> source);

    /// Lists those that were kept, and the earlier ones of the same scenario from which the run started.
    const CheckpointFiles& files() const { return files_; }
    /// Returns whether the run takes checkpoints at an interval.
    bool is_periodic() const { return every_ != never; }

private:
    std::optional<Checkpoint> start_from(const CheckpointSource& source);
    void keep(Checkpoint& checkpoint);
    void move_in();
    void thin_out();
    const std::string& identity();

    const Scenario& scenario_;
    std::function<fs::path()> make_folder_;
    Note note_;
    std::string identity_;
    fs::path folder_;
    CheckpointFiles files_;
    Time every_ = never;
    bool has_thinned_ = false;
    bool has_failed_ = false;
};

}  // namespace pcclab
