#include "experiment/runner/checkpoint_keeper.hpp"

#include <fmt/core.h>

#include "scenario/identity.hpp"
#include "system/output_file.hpp"
#include "system/places.hpp"
#include "units/quantity_text.hpp"

namespace pcclab {

CheckpointKeeper::CheckpointKeeper(const Scenario& scenario, std::function<fs::path()> make_folder, Note note)
    : scenario_(scenario), make_folder_(std::move(make_folder)), note_(std::move(note)) {}

const std::string& CheckpointKeeper::identity() {
    if (identity_.empty()) identity_ = run_identity(scenario_);
    return identity_;
}

CheckpointOptions CheckpointKeeper::options(Time every, std::optional<CheckpointSource> source) {
    every_ = every;
    return {[this](Checkpoint& checkpoint) { keep(checkpoint); }, every,
            [this, source = std::move(source)] { return source ? start_from(*source) : std::nullopt; }};
}

std::optional<Checkpoint> CheckpointKeeper::start_from(const CheckpointSource& source) {
    CheckpointFiles files = checkpoints_in(source.folder);
    if (files.empty()) return std::nullopt;
    const bool is_own = source.identity.empty();
    std::optional<Checkpoint> found =
        latest_checkpoint(files, is_own ? identity() : source.identity, source.limit, note_);
    if (!found) return std::nullopt;
    note_(fmt::format("going on from the checkpoint at {}", rounded_text(found->time - scenario_.origin())));
    if (is_own) files_ = std::move(files);
    if (every_ == never) every_ = found->every;
    return found;
}

/// What else the folder has of checkpoints is of no more use.
void CheckpointKeeper::move_in() {
    const fs::path folder = make_folder_();
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, absent}) {
        const auto is_entry = [&](const auto& file) { return real_place(file.second) == real_place(entry); };
        if (is_checkpoint_name(checkpoints_name / entry.path().filename()) &&
            std::ranges::none_of(files_, is_entry))
            fs::remove_all(entry, absent);
    }
    if (!files_.empty() && real_place(files_.begin()->second.parent_path()) != real_place(folder))
        link_checkpoints(files_, folder);
    files_ = checkpoints_in(folder);
    folder_ = folder;
}

/// A full disk must not end the run.
void CheckpointKeeper::keep(Checkpoint& checkpoint) {
    try {
        if (folder_.empty()) move_in();
        const fs::path file = write_checkpoint(folder_, identity(), checkpoint);
        files_[checkpoint.time] = file;
        thin_out();
        checkpoint.every = every_;
    } catch (const std::runtime_error& error) {
        if (!std::exchange(has_failed_, true))
            note_(fmt::format("a checkpoint could not be kept: {}", error.what()));
    }
}

/// The latest always stays.
void CheckpointKeeper::thin_out() {
    const auto is_too_much = [&] {
        Bytes size;
        for (const auto& file : files_) size += Bytes{static_cast<std::int64_t>(fs::file_size(file.second))};
        return files_.size() > most_checkpoints || (size > most_bytes && files_.size() > 1);
    };
    // With no interval, only the run's going on needs a checkpoint.
    while (every_ == never && files_.size() > 1) fs::remove(files_.extract(files_.begin()).mapped());
    if (!is_too_much()) return;
    do {
        const Time latest = files_.rbegin()->first;
        std::size_t place = 0;
        std::erase_if(files_, [&](const auto& file) {
            return place++ % 2 == 0 && file.first != latest && fs::remove(file.second);
        });
    } while (is_too_much());
    // Where size is the bound and only the latest fits, a longer interval would gain nothing.
    if (files_.size() > 2) every_ *= 2;
    if (!std::exchange(has_thinned_, true)) {
        note_(
            fmt::format("a result keeps at most {} checkpoints and {}, so they grow further apart from {} on",
                        most_checkpoints, rounded_text(most_bytes),
                        rounded_text(files_.rbegin()->first - scenario_.origin())));
    }
}

}  // namespace pcclab
