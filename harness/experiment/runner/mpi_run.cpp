#include "experiment/runner/mpi_run.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "backend/testbed/launch/launcher_world.hpp"
#include "document/key_paths.hpp"
#include "scenario/identity.hpp"
#include "state/processes.hpp"
#include "support/text.hpp"
#include "system/machine.hpp"
#include "system/process.hpp"

namespace pcclab {
namespace {

/// What one process has made of its command line.
struct Preparation {
    std::string machine;
    std::optional<CommandError> error;
    /// This has each setting, each file's hash and each option.
    std::map<std::string, std::string> work;
};

Preparation prepared_by(const std::function<SharedWork()>& prepare) {
    Preparation own{machine_name()};
    try {
        SharedWork work = prepare();
        own.work = values_by_key(work.scenario->resolved);
        own.work.merge(work.options);
        for (const auto& [name, hash] : hashes_of(*work.scenario))
            own.work["the file " + name] = hash.substr(0, 12);
    } catch (const std::exception&) {
        own.error = current_error();
    }
    return own;
}

/// Builds may differ in how they write a State, so this message is plain.
std::optional<std::string> other_build(ProcessLink& link) {
    const std::string own = own_build_id() + " on " + machine_name();
    std::vector<std::string> builds(link.count(), own);
    link.exchange(std::vector<std::string_view>(link.count(), own), builds);
    const auto id_of = [](const std::string& text) { return text.substr(0, text.find(' ')); };
    const auto other = std::ranges::find_if(
        builds, [&](const std::string& text) { return id_of(text) != id_of(builds[0]); });
    if (other == builds.end()) return std::nullopt;
    return printable(
        fmt::format("process {} runs build {}, and process 0 runs build {}: start the same pcclab everywhere",
                    other - builds.begin(), *other, builds[0]));
}

std::optional<std::string> difference_of(const Preparation& first, const Preparation& other) {
    std::map<std::string, std::string> keys = first.work;
    keys.insert(other.work.begin(), other.work.end());
    for (const auto& entry : keys) {
        const auto value_in = [&](const Preparation& one) {
            const auto found = one.work.find(entry.first);
            return found == one.work.end() ? "not set" : found->second;
        };
        if (value_in(first) != value_in(other))
            return fmt::format("{} is {} there, and {} in process 0", entry.first, value_in(other),
                               value_in(first));
    }
    return std::nullopt;
}

}  // namespace

std::unique_ptr<ProcessLink> start_mpi() {
    const fs::path module = own_program().parent_path().parent_path() / "lib/pcclab/pcclab_mpi.so";
    // Open MPI's own plugins need its symbols to be global.
    void* const handle = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* const start = handle != nullptr ? dlsym(handle, "pcclab_start_mpi") : nullptr;
    if (start == nullptr) {
        throw InputError({"--mpi"}, fmt::format("the MPI module cannot be loaded: {}", printable(dlerror())),
                         "install the package pcclab-mpi, or build pcclab where MPI's headers are");
    }
    std::unique_ptr<ProcessLink> link{reinterpret_cast<ProcessLink* (*)()>(start)()};
    if (const auto world = LauncherWorld::of_this_process(); world && world->size != link->count()) {
        throw InputError({"--mpi"},
                         fmt::format("{} started {} processes, and MPI has joined {}", world->launcher,
                                     world->size, link->count()),
                         "give srun --mpi=pmix, or use the mpirun of the MPI that pcclab was built with");
    }
    return link;
}

std::optional<CommandError> prepare_together(ProcessLink& link, const std::function<SharedWork()>& prepare) {
    if (const auto message = other_build(link)) return CommandError{exit_status::bad_input, *message};
    const std::vector<Preparation> all = Processes{&link}.collect(prepared_by(prepare));
    if (all[0].error) return all[0].error;
    for (std::size_t rank = 1; rank < all.size(); ++rank) {
        const std::string who = fmt::format("process {} on {}", rank, all[rank].machine);
        if (const auto& error = all[rank].error)
            return CommandError{error->status, who + ": " + error->message};
        if (const auto difference = difference_of(all[0], all[rank])) {
            return CommandError{
                exit_status::bad_input,
                printable(
                    fmt::format("{} has another scenario: {}. Give all of them the same files and options",
                                who, *difference))};
        }
    }
    return std::nullopt;
}

}  // namespace pcclab
