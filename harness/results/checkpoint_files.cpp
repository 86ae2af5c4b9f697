#include "results/checkpoint_files.hpp"

#include <fmt/core.h>

#include <charconv>
#include <fstream>

#include "state/state.hpp"
#include "support/text.hpp"
#include "system/output_file.hpp"
#include "system/process.hpp"
#include "system/user_key.hpp"

namespace pcclab {
namespace {

// A file is these two lines, the checkpoint, and the signature of all that.
std::string first_line() {
    return fmt::format("pcclab checkpoint of build {}\n", own_build_id());
}
std::string second_line(const std::string& identity) {
    return fmt::format("of scenario {}\n", identity);
}

std::string file_name(Time time) {
    return fmt::format("{}ps.checkpoint", time.count());
}

std::optional<Time> time_named(const std::string& name) {
    std::int64_t count = 0;
    std::from_chars(name.data(), name.data() + name.size(), count);
    return count > 0 && Time{count} != never && name == file_name(Time{count}) ? std::optional{Time{count}}
                                                                               : std::nullopt;
}

/// The lines are read first, so that a large file of another kind costs nothing.
std::optional<std::string> fault_in_heading(const fs::path& file, const std::string& identity) {
    const std::string expected = first_line() + second_line(identity);
    std::string found(expected.size(), '\0');
    if (!fs::is_regular_file(file) ||
        !std::ifstream{file, std::ios::binary}.read(found.data(), std::ssize(found)))
        return "it is damaged";
    if (found == expected) return std::nullopt;
    if (found.starts_with(first_line())) return "it is of another scenario";
    return found.starts_with("pcclab checkpoint of build ") ? "another build of pcclab wrote it"
                                                            : "it is damaged";
}

}  // namespace

CheckpointFiles checkpoints_in(const fs::path& folder) {
    CheckpointFiles files;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder, absent}) {
        if (const auto time = time_named(entry.path().filename())) files[*time] = entry.path();
    }
    return files;
}

bool is_checkpoint_name(const fs::path& name) {
    if (!name.has_parent_path() || *name.begin() != checkpoints_name) return false;
    const std::string below = *std::next(name.begin());
    return below.starts_with(staging_name) || (time_named(below) && name.filename() == below);
}

void link_checkpoints(const CheckpointFiles& files, const fs::path& folder) {
    for (const auto& [time, file] : files) {
        std::error_code failure;
        fs::create_directories(folder, failure);
        fs::create_hard_link(file, folder / file_name(time), failure);
        if (failure) fs::copy_file(file, folder / file_name(time), failure);
    }
}

fs::path write_checkpoint(const fs::path& folder, const std::string& identity, Checkpoint& checkpoint) {
    // The parts are the bytes of the whole checkpoint's State, which would be too large to copy.
    const auto produce = [&](const PartSink& sink) {
        sink(first_line() + second_line(identity));
        State state;
        state(checkpoint.time, checkpoint.every, checkpoint.common);
        state.length(checkpoint.devices.size());
        sink(state.finish());
        for (const std::string& device : checkpoint.devices) {
            state.length(device.size());
            sink(state.finish());
            sink(device);
        }
    };
    fs::path file = folder / file_name(checkpoint.time);
    replace_in_parts(file, [&](const PartSink& sink) {
        produce(sink);
        sink(signature_of(produce));
    });
    return file;
}

std::variant<Checkpoint, std::string> read_checkpoint(const fs::path& file, const std::string& identity) {
    constexpr Bytes largest = 64_GB;
    try {
        if (auto fault = fault_in_heading(file, identity)) return *fault;
        const std::string whole = read_file(file, largest);
        const std::size_t heading = first_line().size() + second_line(identity).size();
        const std::string_view bytes = std::string_view{whole}.substr(0, whole.size() - signature_size);
        if (bytes.size() < heading ||
            !whole.ends_with(signature_of([&](const PartSink& sink) { sink(bytes); })))
            return "it is damaged, or was not signed with this user's key";
        Checkpoint checkpoint;
        unpack(bytes.substr(heading), checkpoint);
        if (file.filename() != file_name(checkpoint.time)) return "it has been renamed";
        return checkpoint;
    } catch (const std::runtime_error& error) {
        return error.what();
    }
}

std::optional<Checkpoint> latest_checkpoint(CheckpointFiles& files, const std::string& identity, Time limit,
                                            const std::function<void(const std::string&)>& note) {
    files.erase(files.upper_bound(limit), files.end());
    std::optional<Checkpoint> found;
    std::map<std::string, std::vector<fs::path>> dropped;
    while (!files.empty() && !found) {
        const auto last = std::prev(files.end());
        auto read = read_checkpoint(last->second, identity);
        if (Checkpoint* const checkpoint = std::get_if<Checkpoint>(&read)) {
            found = std::move(*checkpoint);
        } else {
            dropped[std::get<std::string>(read)].push_back(files.extract(last).mapped());
        }
    }
    for (const auto& [reason, paths] : dropped) {
        note(printable(
            fmt::format("the checkpoint {} is dropped, since {}{}. The run is repeated up to that time",
                        paths[0].string(), reason,
                        paths.size() == 1 ? "" : fmt::format(", and so are {} more", paths.size() - 1))));
    }
    return found;
}

}  // namespace pcclab
