// Any bytes as a checkpoint's file, and as changes to one part of a sound checkpoint, behind its signature.
// The first byte chooses the part. Each four that follow are a place in it and a byte to put there. Run it in
// the checkout's root.
#include "backend/backend.hpp"
#include "scenario/identity.hpp"
#include "scenario/load.hpp"
#include "state/state.hpp"
#include "system/compression.hpp"

namespace pcclab {
namespace {

struct WasRead {};

Checkpoint checkpoint_of(const Scenario& scenario) {
    Checkpoint kept;
    RunOptions options{.kernel = fabric::run_in_a_loop,
                       .progress = [](Time now, double /*done*/) { return now < 150us; }};
    options.checkpoints.keep = [&](Checkpoint& checkpoint) { kept = checkpoint; };
    run_scenario(scenario, options);
    return kept;
}

void read_changed(std::string_view input) {
    static const Scenario scenario = load_scenario({.file = "tests/fuzz/checkpoint.toml"});
    static const Checkpoint sound = checkpoint_of(scenario);
    static const TemporaryFolder folder;
    static const std::string identity = run_identity(scenario);
    write_file(folder.path() / "1ps.checkpoint", input);
    if (std::holds_alternative<Checkpoint>(read_checkpoint(folder.path() / "1ps.checkpoint", identity)))
        std::abort();

    const auto byte = [&](std::size_t place) { return std::size_t{static_cast<std::uint8_t>(input[place])}; };
    Checkpoint changed = sound;
    std::string& part =
        byte(0) % 2 == 0 ? changed.common : changed.devices[byte(0) / 2 % changed.devices.size()];
    std::string bytes = decompressed(part).value();
    for (std::size_t at = 1; at + 4 <= input.size(); at += 4)
        bytes[(byte(at) << 16 | byte(at + 1) << 8 | byte(at + 2)) % bytes.size()] = input[at + 3];
    part = Compressor{}(bytes);
    RunOptions options{.kernel = [](fabric::Run& /*run*/) { throw WasRead{}; }};
    options.checkpoints.start = [&] { return changed; };
    run_scenario(scenario, options);
}

}  // namespace
}  // namespace pcclab

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        if (size != 0) pcclab::read_changed({reinterpret_cast<const char*>(data), size});
    } catch (const pcclab::DamagedState&) {
    } catch (const pcclab::WasRead&) {
    }
    return 0;
}
